// Audience: what the states of a broadcast and a watch share: their receivers,
// and whether any sender is left. Thread-safe.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_AUDIENCE_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_AUDIENCE_H_

#include <cstddef>

#include "pollen/future/future.h"
#include "pollen/future/sync/internal/brief_mutex.h"
#include "pollen/future/sync/internal/wait_future.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen::internal {

class Audience {
 public:
  // The last sender has gone.
  void Close() {
    Section held(mutex_);
    closed_ = true;
    news_.CallAll(held);
  }

  // A future that is ready once there is no receiver.
  Future auto Deserted() {
    return WaitingOnce<void>([this](Context& cx, Waiter& waiter) {
      Section held(mutex_);
      return deserted_.PollCondition(held, cx, waiter, receivers_ == 0);
    });
  }

  size_t receivers() {
    const Section held(mutex_);
    return receivers_;
  }

 protected:
  void RemoveReceiver(Section& held) {
    if (--receivers_ == 0) deserted_.CallAll(held);
  }

  BriefMutex mutex_;  // Guards all below, and a subclass's state.
  bool closed_ = false;
  size_t receivers_ = 0;
  WaitQueue news_{mutex_};

 private:
  WaitQueue deserted_{mutex_};
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_AUDIENCE_H_
