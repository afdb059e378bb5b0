// WaitQueue: the one line in which every channel, lock and group waits.
//
// It holds a count of permits, and grants them first come, first served. A
// permit stands for whatever its owner likes: the lock, a free slot, a message.
// A grant is only a promise until the waiter's next poll takes it up, and a
// waiter that is dropped first passes it on (R5). An owner that waits for a
// condition instead uses no permits, and calls CallAll when that changes.
//
// Threads: several queues may share a mutex, which then guards their owner's
// state too. A method that takes a Section needs it held. Waiters live in their
// futures, so waiting allocates nothing, and the queue must outlive them.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_WAIT_QUEUE_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_WAIT_QUEUE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/sync/internal/brief_mutex.h"
#include "pollen/future/wake_list.h"

namespace pollen::internal {

// Holds a mutex, and calls the wakers that it has collected after letting go.
// From then on it does not touch the mutex's owner, which they may destroy.
class Section {
 public:
  explicit Section(BriefMutex& mutex) ABSL_NO_THREAD_SAFETY_ANALYSIS
      : mutex_(mutex) {
    mutex_.Lock();
  }
  ~Section() ABSL_NO_THREAD_SAFETY_ANALYSIS { mutex_.Unlock(); }

  WakeList& wakes() { return wakes_; }

 private:
  BriefMutex& mutex_;
  WakeList wakes_;
};

class WaitQueue;

class Waiter {
 public:
  Waiter() {}
  Waiter(Waiter&& other) noexcept {
    if (other.has_waited()) {
      MovedAfterPoll("A wait on a channel, lock or group");
    }
  }
  ~Waiter() { Withdraw(); }

  // Gives up its place, or passes on its grant. Takes the mutex if need be.
  void Withdraw();

  // Whether it has waited, and not yet left.
  bool has_waited() const { return queue_ != nullptr; }

  // Under the queue's mutex: whether it has yet to be woken, and whether
  // permits are waiting for its next poll.
  bool is_in_line() const { return has_waited() && place_.is_linked(); }
  bool is_granted() const {
    return has_waited() && !place_.is_linked() && place_.permits != 0;
  }

 private:
  friend class WaitQueue;

  // The queue's mutex guards it.
  struct Place : ListNode {
    Waker waker;
    size_t permits;  // Wanted while in line; afterwards, granted.
  };

  WaitQueue* queue_ = nullptr;  // Only the waiter's owner uses this.
  union {
    Place place_;  // Exists while queue_ is set, as most never have to wait.
  };
};

class WaitQueue {
 public:
  explicit WaitQueue(BriefMutex& mutex, size_t permits = 0)
      : mutex_(mutex), permits_(permits) {}
  ~WaitQueue() {
    if (unfinished_ != 0) DestroyedTooSoon();
  }

  size_t permits(const Section& /*held*/) const { return permits_; }
  size_t waiting(const Section& /*held*/) const { return waiting_; }

  // Fails rather than overtake a waiter.
  bool TryTake(const Section& /*held*/, size_t permits = 1) {
    if (permits_ < permits || waiting_ != 0) return false;
    permits_ -= permits;
    return true;
  }

  // Returns true with the permits taken, or false with `waiter` in line.
  POLLEN_INLINE bool PollTake(Section& held, Context& cx, Waiter& waiter,
                              size_t permits = 1) {
    if (!waiter.has_waited()) {
      if (TryTake(held, permits)) return true;
    } else if (waiter.is_granted()) {
      Dismiss(waiter);
      return true;
    }
    Wait(held, cx, waiter, permits);
    return false;
  }

  POLLEN_INLINE void Give(Section& held, size_t permits = 1) {
    permits_ += permits;
    while (waiting_ != 0 && line_.front()->permits <= permits_) {
      Place& place = *line_.PopFront();
      --waiting_;
      permits_ -= place.permits;
      held.wakes().Add(std::move(place.waker));
    }
  }

  // Forgets those beyond `most` that have not been granted.
  void KeepAtMost(const Section& /*held*/, size_t most) {
    permits_ = std::min(permits_, most);
  }

  // Puts `waiter` in line, unless it is, and gives it the waker of `cx`.
  POLLEN_INLINE Pending Wait(const Section& /*held*/, Context& cx,
                             Waiter& waiter, size_t permits = 1) {
    Place& place = waiter.place_;
    if (!waiter.has_waited()) {
      std::construct_at(&place);
      waiter.queue_ = this;
      ++unfinished_;
    }
    place.waker = cx.waker();
    if (place.is_linked()) return Pending();
    place.permits = permits;
    line_.PushBack(place);
    ++waiting_;
    return Pending();
  }

  // For an owner that waits for a condition. Ready if that `holds`.
  Poll<void> PollCondition(Section& held, Context& cx, Waiter& waiter,
                           bool holds) {
    if (!holds) return Wait(held, cx, waiter);
    Leave(held, waiter);
    return Ready();
  }

  // Wakes everyone in line, and grants nothing.
  void CallAll(Section& held) { CallAll(held, held.wakes()); }
  void CallAll(const Section& /*held*/, WakeList& wakes) {
    if (waiting_ != 0) CallEach(wakes);
  }

  // For a waiter that is finishing without its permits: as if it was dropped.
  void Leave(Section& held, Waiter& waiter) {
    if (waiter.has_waited()) Remove(held, waiter);
  }

 private:
  friend class Waiter;
  using Place = Waiter::Place;

  void Dismiss(Waiter& waiter) {
    std::destroy_at(&waiter.place_);
    waiter.queue_ = nullptr;
    --unfinished_;
  }

  [[noreturn]] static void DestroyedTooSoon();
  void CallEach(WakeList& wakes);
  void Remove(Section& held, Waiter& waiter);
  void Withdraw(Waiter& waiter);

  BriefMutex& mutex_;
  size_t permits_;
  uint32_t waiting_ = 0;     // In line.
  uint32_t unfinished_ = 0;  // Pointing here, in line or not.
  List<Place> line_;
};

inline void Waiter::Withdraw() {
  if (queue_ != nullptr) queue_->Withdraw(*this);
}

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_WAIT_QUEUE_H_
