// A lock for sections of a few nanoseconds, at one atomic operation where Mutex
// has two.
//
// Its holder wakes nobody, so Unlock is a plain store. Instead a thread that
// finds it held backs off, at first by pausing and then by sleeping. That also
// lets the holder do a run of operations while the cache line is its own.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_BRIEF_MUTEX_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_BRIEF_MUTEX_H_

#include <atomic>
#include <cstdint>

#include "absl/base/thread_annotations.h"

namespace pollen::internal {

class ABSL_LOCKABLE BriefMutex {
 public:
  void Lock() ABSL_EXCLUSIVE_LOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    if (!TryLock()) [[unlikely]] {
      LockContended();
    }
  }

  void Unlock() ABSL_UNLOCK_FUNCTION() ABSL_NO_THREAD_SAFETY_ANALYSIS {
    // Pairs with the acquire in TryLock.
    held_.store(0, std::memory_order_release);
  }

 private:
  // Pairs with the release in Unlock.
  bool TryLock() { return held_.exchange(1, std::memory_order_acquire) == 0; }
  void LockContended();

  // A whole word: a load of a byte beside it would wait for the exchange.
  std::atomic<uint64_t> held_ = 0;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_BRIEF_MUTEX_H_
