// A Chase-Lev deque of fixed capacity. Its owner pushes and pops at the new
// end, and any thread, the owner included, takes from the old end.

#ifndef POLLEN_EXECUTORS_STEALING_DEQUE_H_
#define POLLEN_EXECUTORS_STEALING_DEQUE_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace pollen::internal {

// Slots are relaxed: the store to end_ in Push publishes them, and a taker that
// read one too late loses its exchange on begin_. `Atomic` is a parameter for
// the model checker.
template <typename T, size_t kCapacity,
          template <typename> class Atomic = std::atomic>
class Deque {
 public:
  // A snapshot, which only the owner can rely on as an upper bound.
  size_t size() const {
    // Relaxed: it orders nothing.
    const int64_t begin = begin_.load(std::memory_order_relaxed);
    return std::max<int64_t>(end_.load(std::memory_order_relaxed) - begin, 0);
  }
  bool empty() const { return size() == 0; }

  // Changes whenever the deque goes from empty to not, so two equal readings
  // mean that a backlog has lasted between them. Relaxed: only a hint.
  uint64_t epoch() const { return epoch_.load(std::memory_order_relaxed); }

  // Owner only. Returns false if full.
  [[nodiscard]] bool Push(T& item) {
    const int64_t end = end_.load(std::memory_order_relaxed);  // Our own.
    // Pairs with the exchange in Claim: a taker has read the slot being reused.
    const int64_t count = end - begin_.load(std::memory_order_acquire);
    if (count == kCapacity) [[unlikely]] {
      return false;
    }
    if (count == 0) epoch_.store(epoch() + 1, std::memory_order_relaxed);
    SlotAt(end).store(&item, std::memory_order_relaxed);
    // Publishes the item to the load of end_ in TakeOldest.
    end_.store(end + 1, std::memory_order_release);
    return true;
  }

  // Owner only. Null if empty.
  T* PopNewest() {
    if (empty()) return nullptr;
    const int64_t last = end_.load(std::memory_order_relaxed) - 1;  // Our own.
    // Seq_cst, with the two loads in TakeOldest: a thief sees the shorter
    // deque, or this sees the thief's claim.
    end_.store(last, std::memory_order_seq_cst);
    const int64_t begin = begin_.load(std::memory_order_seq_cst);
    T* item = SlotAt(last).load(std::memory_order_relaxed);
    if (begin < last) return item;
    if (begin > last || !Claim(begin)) item = nullptr;
    end_.store(last + 1, std::memory_order_release);  // As in Push.
    return item;
  }

  // Any thread. Null if empty.
  T* TakeOldest() {
    while (true) {
      // Seq_cst: see PopNewest.
      const int64_t begin = begin_.load(std::memory_order_seq_cst);
      if (begin >= end_.load(std::memory_order_seq_cst)) return nullptr;
      T* const item = SlotAt(begin).load(std::memory_order_relaxed);
      if (Claim(begin)) return item;
    }
  }

 private:
  Atomic<T*>& SlotAt(int64_t index) {
    return slots_[static_cast<size_t>(index) % kCapacity];
  }

  bool Claim(int64_t index) {
    return begin_.compare_exchange_strong(index, index + 1,
                                          std::memory_order_seq_cst);
  }

  // One cache line on purpose: the owner uses all three, and thieves are rare.
  alignas(64) Atomic<int64_t> begin_ = 0;
  Atomic<int64_t> end_ = 0;
  Atomic<uint64_t> epoch_ = 0;
  std::array<Atomic<T*>, kCapacity> slots_{};
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_STEALING_DEQUE_H_
