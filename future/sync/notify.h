// Notify: tells tasks that something has happened, and carries no data.
//
//   while (true) {
//     auto news = notify.Wait();  // First, so that no NotifyAll is missed.
//     if (HasWork()) break;
//     co_await news;
//   }
//
// NotifyOne suits one waiter at a time: it sees only Waits that have been
// polled, and keeps at most one call for later. To hand out each of several
// pieces of work, use a Semaphore or a channel.
//
// Threads: any thread or runtime may call any method. What was written before a
// notification is visible after the Wait that it ends.
// Lifetime: it must outlive its futures.
// If a Wait is dropped: a NotifyOne that had picked it goes to the next.

#ifndef POLLEN_FUTURE_SYNC_NOTIFY_H_
#define POLLEN_FUTURE_SYNC_NOTIFY_H_

#include <atomic>
#include <cstdint>

#include "pollen/future/future.h"
#include "pollen/future/sync/internal/brief_mutex.h"
#include "pollen/future/sync/internal/wait_future.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen {

class Notify {
 public:
  // A future that is ready after a NotifyOne, or after a NotifyAll that comes
  // later than this call, even before the first poll.
  Future auto Wait() {
    return internal::Waiting<void>(
        [this, seen = rounds()](Context& cx, internal::Waiter& waiter) {
          internal::Section held(mutex_);
          if (rounds() != seen && !waiter.is_granted()) {
            queue_.Leave(held, waiter);
            return Ready();
          }
          queue_.KeepAtMost(held, 1);  // Earlier calls count as one.
          return queue_.PollTake(held, cx, waiter) ? Ready() : Pending();
        });
  }

  // Ends the Wait that is first in line. If there is none, it ends the next;
  // several such calls count as one.
  void NotifyOne() {
    internal::Section held(mutex_);
    queue_.Give(held);
  }

  // Ends every Wait that exists, and no later one.
  void NotifyAll() {
    internal::Section held(mutex_);
    // Pairs with the acquire in rounds.
    rounds_.store(rounds() + 1, std::memory_order_release);
    queue_.CallAll(held);
  }

 private:
  // Pairs with the release in NotifyAll: a Wait that is too late for one sees
  // what came before it.
  uint64_t rounds() const { return rounds_.load(std::memory_order_acquire); }

  internal::BriefMutex mutex_;
  std::atomic<uint64_t> rounds_ = 0;  // Written under the mutex.
  internal::WaitQueue queue_{mutex_};
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_NOTIFY_H_
