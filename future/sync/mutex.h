// AsyncMutex: a lock that may be held across co_await.
//
//   AsyncMutex::Guard guard = co_await mutex.Lock();
//
// It is first come, first served, and not recursive. For a section with no
// co_await in it, a std::mutex is the better tool. Keep the guard: GCC does not
// warn of one that is discarded.
//
// Threads: any thread or runtime may lock it, and any may drop the guard.
// Lifetime: it must outlive its guard and futures.
// If a Lock is dropped: it has taken nothing, and the next in line goes on.

#ifndef POLLEN_FUTURE_SYNC_MUTEX_H_
#define POLLEN_FUTURE_SYNC_MUTEX_H_

#include <optional>
#include <utility>

#include "pollen/future/blocking_wait.h"
#include "pollen/future/future.h"
#include "pollen/future/sync/semaphore.h"

namespace pollen {

// Holds an AsyncMutex or AsyncRwLock until it is dropped.
class [[nodiscard]] LockGuard {
 public:
  LockGuard() = default;
  explicit LockGuard(Semaphore::Permit permit) : permit_(std::move(permit)) {}

  bool owns_lock() const { return permit_.count() > 0; }

  // Lets go now, if it still holds the lock.
  void Unlock() { permit_.Release(); }

 protected:
  Semaphore::Permit permit_;
};

class AsyncMutex {
 public:
  using Guard = LockGuard;

  // A future of a Guard.
  Future auto Lock() { return semaphore_.Acquire<Guard>(); }

  // Empty if it would have to wait.
  std::optional<Guard> TryLock() {
    return std::optional<Guard>(semaphore_.TryAcquire());
  }

  // For a thread outside any runtime.
  Guard BlockingLock() {
    return internal::BlockingWaitAs("AsyncMutex::BlockingLock", Lock());
  }

 private:
  Semaphore semaphore_{1};
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_MUTEX_H_
