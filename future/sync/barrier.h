// Barrier: holds tasks until a number of them have arrived, round after round.
//
// Threads: any thread or runtime may wait. What each wrote before it arrived is
// visible to all afterwards. Lifetime: it must outlive its futures.
// If a Wait is dropped: it no longer counts as arrived, unless its round is
// already complete.

#ifndef POLLEN_FUTURE_SYNC_BARRIER_H_
#define POLLEN_FUTURE_SYNC_BARRIER_H_

#include <cstddef>

#include "pollen/future/future.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/sync/internal/brief_mutex.h"
#include "pollen/future/sync/internal/wait_future.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen {

class Barrier {
 public:
  explicit Barrier(size_t parties) : parties_(parties) {
    if (parties == 0) {
      internal::Misuse("a Barrier was made for no tasks. Pass at least one.");
    }
  }

  // A future that gives true to one task in each round: the last to arrive.
  Future auto Wait() {
    return internal::WaitingOnce<bool>(
        [this](Context& cx, internal::Waiter& waiter) -> Poll<bool> {
          internal::Section held(mutex_);
          if (waiter.has_waited() && !waiter.is_in_line()) {
            queue_.Leave(held, waiter);
            return Ready(false);
          }
          if (waiter.has_waited() || queue_.waiting(held) + 1 < parties_) {
            return queue_.Wait(held, cx, waiter);
          }
          queue_.CallAll(held);
          return Ready(true);
        });
  }

 private:
  const size_t parties_;
  internal::BriefMutex mutex_;
  internal::WaitQueue queue_{mutex_};
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_BARRIER_H_
