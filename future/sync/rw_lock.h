// AsyncRwLock: a lock for many readers or one writer, which may be held across
// co_await.
//
// It is first come, first served: readers wait behind a waiting writer, so
// neither side starves. A task that takes a second read lock can therefore
// deadlock.
//
// Threads: any thread or runtime may lock it, and any may drop a guard.
// Lifetime: it must outlive its guards and futures.
// If a Read or Write is dropped: it has taken nothing, and those behind go on.

#ifndef POLLEN_FUTURE_SYNC_RW_LOCK_H_
#define POLLEN_FUTURE_SYNC_RW_LOCK_H_

#include <cstddef>
#include <optional>
#include <utility>

#include "pollen/future/blocking_wait.h"
#include "pollen/future/future.h"
#include "pollen/future/sync/mutex.h"
#include "pollen/future/sync/semaphore.h"

namespace pollen {

class AsyncRwLock {
 public:
  class [[nodiscard]] ReadGuard : public LockGuard {
   public:
    using LockGuard::LockGuard;
  };

  class [[nodiscard]] WriteGuard : public LockGuard {
   public:
    using LockGuard::LockGuard;

    // Lets readers in, and no writer in between.
    ReadGuard Downgrade() && {
      ReadGuard reader(permit_.Split(1));
      Unlock();
      return reader;
    }
  };

  // Futures of the guards.
  Future auto Read() { return semaphore_.Acquire<ReadGuard>(); }
  Future auto Write() { return semaphore_.Acquire<WriteGuard>(kAll); }

  // Empty if they would have to wait.
  std::optional<ReadGuard> TryRead() {
    return std::optional<ReadGuard>(semaphore_.TryAcquire());
  }
  std::optional<WriteGuard> TryWrite() {
    return std::optional<WriteGuard>(semaphore_.TryAcquire(kAll));
  }

  // For a thread outside any runtime.
  ReadGuard BlockingRead() {
    return internal::BlockingWaitAs("AsyncRwLock::BlockingRead", Read());
  }
  WriteGuard BlockingWrite() {
    return internal::BlockingWaitAs("AsyncRwLock::BlockingWrite", Write());
  }

 private:
  static constexpr size_t kAll = Semaphore::kMaxPermits;

  Semaphore semaphore_{kAll};
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_RW_LOCK_H_
