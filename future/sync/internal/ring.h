// Ring<T>: a first-in, first-out queue whose memory follows its contents. In a
// steady state it allocates nothing, unlike std::deque. Not thread-safe.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_RING_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_RING_H_

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "pollen/future/internal/block_pool.h"

namespace pollen::internal {

template <typename T>
class Ring {
 public:
  Ring() = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring() {
    for (size_t i = 0; i < size(); ++i) {
      std::destroy_at(std::addressof((*this)[i]));
    }
    if (slots_ != nullptr) PoolAllocator<T>().deallocate(slots_, capacity_);
  }

  size_t size() const { return end_ - begin_; }
  bool empty() const { return end_ == begin_; }
  T& operator[](size_t i) { return slots_[(begin_ + i) & (capacity_ - 1)]; }

  // A move that throws would leave its owner's counts wrong, hence noexcept.
  void Push(T&& value) noexcept {
    if (size() == capacity_) [[unlikely]] {
      Resize(std::max<size_t>(capacity_ * 2, 1));
    }
    std::construct_at(std::addressof((*this)[size()]), std::move(value));
    ++end_;
  }

  T& front() { return (*this)[0]; }

  void Pop() noexcept {
    std::destroy_at(std::addressof(front()));
    ++begin_;
    if (capacity_ > kKept && size() < capacity_ / 8) [[unlikely]] {
      Resize(capacity_ / 2);
    }
  }

  void swap(Ring& other) noexcept {
    std::swap(slots_, other.slots_);
    std::swap(capacity_, other.capacity_);
    std::swap(begin_, other.begin_);
    std::swap(end_, other.end_);
  }

 private:
  // It never shrinks below this many slots.
  static constexpr size_t kKept = std::max<size_t>((64 << 10) / sizeof(T), 16);

  [[gnu::noinline]] void Resize(size_t capacity) {
    Ring old;
    swap(old);
    slots_ = PoolAllocator<T>().allocate(capacity);
    capacity_ = capacity;
    for (; end_ < old.size(); ++end_) {
      std::construct_at(slots_ + end_, std::move(old[end_]));
    }
  }

  T* slots_ = nullptr;
  size_t capacity_ = 0;  // A power of two.
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_RING_H_
