#include "pollen/future/sync/internal/wait_queue.h"

#include <utility>

#include "pollen/future/internal/misuse.h"

namespace pollen::internal {

WaitQueue::~WaitQueue() {
  if (unfinished_ == 0) return;
  Misuse(
      "a channel, lock or group was destroyed while a future was waiting on "
      "it. Drop the future first: declare what it waits on before the "
      "TaskGroup or JoinHandle of the tasks that use it.");
}

void WaitQueue::Grant(Section& held) {
  for (; waiting_ != 0 && line_.front()->permits_ <= permits_; --waiting_) {
    Waiter& waiter = *line_.PopFront();
    permits_ -= waiter.permits_;
    held.wakes().Add(std::move(waiter.waker_));
  }
}

void WaitQueue::CallAll(const Section& /*held*/, WakeList& wakes) {
  for (; waiting_ != 0; --waiting_) {
    Waiter& waiter = *line_.PopFront();
    waiter.permits_ = 0;
    wakes.Add(std::move(waiter.waker_));
  }
}

void WaitQueue::Remove(Section& held, Waiter& waiter) {
  if (waiter.is_linked()) {
    waiter.Unlink();
    --waiting_;
    waiter.permits_ = 0;
  }
  Dismiss(waiter);
  // Even with none: it may have been holding back smaller requests.
  Give(held, waiter.permits_);
}

void WaitQueue::Withdraw(Waiter& waiter) {
  Section held(mutex_);
  Remove(held, waiter);
}

}  // namespace pollen::internal
