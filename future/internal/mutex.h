// A four-byte mutex whose uncontended path is inline. Every socket has one, and
// std::mutex would be a tenth of an idle connection's memory.

#ifndef POLLEN_FUTURE_INTERNAL_MUTEX_H_
#define POLLEN_FUTURE_INTERNAL_MUTEX_H_

#include <atomic>
#include <cstdint>

#include "absl/base/thread_annotations.h"

namespace pollen::internal {

// Each acquire below pairs with the release in Unlock. `Atomic` is a parameter
// for the model checker.
template <template <typename> class Atomic>
class ABSL_LOCKABLE BasicMutex {
 public:
  bool TryLock() ABSL_EXCLUSIVE_TRYLOCK_FUNCTION(true) {
    uint32_t expected = kFree;
    return state_.compare_exchange_strong(expected, kHeld,
                                          std::memory_order_acquire);
  }

  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (!TryLock()) [[unlikely]] {
      LockContended();
    }
  }

  void Unlock() ABSL_UNLOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    // Also seq_cst, against the count of waiters that notify_one consults.
    if (state_.exchange(kFree, std::memory_order_seq_cst) == kContended)
        [[unlikely]] {
      // The next holder may have destroyed the mutex already. That is safe: a
      // notify uses the address and never the memory.
      Notify();
    }
  }

 private:
  static constexpr uint32_t kFree = 0;
  static constexpr uint32_t kHeld = 1;
  static constexpr uint32_t kContended = 2;

  void LockContended();
  void Notify();

  Atomic<uint32_t> state_ = kFree;
};

template <template <typename> class Atomic>
void BasicMutex<Atomic>::LockContended() {
  // Acquire pairs with the release in Unlock. The wait can be relaxed, because
  // the exchange runs again after it.
  while (state_.exchange(kContended, std::memory_order_acquire) != kFree) {
    state_.wait(kContended, std::memory_order_relaxed);
  }
}

template <template <typename> class Atomic>
void BasicMutex<Atomic>::Notify() {
  state_.notify_one();
}

// The slow paths stay out of line.
extern template void BasicMutex<std::atomic>::LockContended();
extern template void BasicMutex<std::atomic>::Notify();

template <template <typename> class Atomic>
class ABSL_SCOPED_LOCKABLE BasicMutexLock {
 public:
  explicit BasicMutexLock(BasicMutex<Atomic>& mutex)
      ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex)
      : mutex_(mutex) {
    mutex_.Lock();
  }
  BasicMutexLock(const BasicMutexLock&) = delete;
  BasicMutexLock& operator=(const BasicMutexLock&) = delete;
  ~BasicMutexLock() ABSL_UNLOCK_FUNCTION() { mutex_.Unlock(); }

 private:
  BasicMutex<Atomic>& mutex_;
};

using Mutex = BasicMutex<std::atomic>;
using MutexLock = BasicMutexLock<std::atomic>;

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_MUTEX_H_
