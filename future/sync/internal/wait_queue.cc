#include "pollen/future/sync/internal/wait_queue.h"

#include <utility>

#include "pollen/future/internal/misuse.h"

namespace pollen::internal {

void WaitQueue::DestroyedTooSoon() {
  Misuse(
      "a channel, lock or group was destroyed while a future was waiting on "
      "it. Drop the future first: declare what it waits on before the "
      "TaskGroup or JoinHandle of the tasks that use it.");
}

void WaitQueue::CallEach(WakeList& wakes) {
  for (; waiting_ != 0; --waiting_) {
    Place& place = *line_.PopFront();
    place.permits = 0;
    wakes.Add(std::move(place.waker));
  }
}

void WaitQueue::Remove(Section& held, Waiter& waiter) {
  const size_t granted = waiter.is_granted() ? waiter.place_.permits : 0;
  if (waiter.is_in_line()) {
    waiter.place_.Unlink();
    --waiting_;
  }
  Dismiss(waiter);
  // Even with none: it may have been holding back smaller requests.
  Give(held, granted);
}

void WaitQueue::Withdraw(Waiter& waiter) {
  Section held(mutex_);
  Remove(held, waiter);
}

}  // namespace pollen::internal
