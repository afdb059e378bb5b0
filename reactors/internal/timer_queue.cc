#include "pollen/reactors/internal/timer_queue.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "pollen/future/internal/misuse.h"
#include "pollen/reactors/driver.h"

namespace pollen::internal {

Timer::Timer(Timer&& other) noexcept : Timer(other.deadline, other.phase_) {
  // Relaxed: this only catches a mistake.
  if (other.queue_.load(std::memory_order_relaxed) != nullptr) {
    MovedAfterPoll("Sleep or Timeout");
  }
}

bool Timer::PollDue(Context& cx) {
  // Acquire pairs with the release in Expel, which publishes phase_.
  if (TimerQueue* queue = queue_.load(std::memory_order_acquire)) {
    const MutexLock lock(queue->mutex_);
    if (is_linked()) {
      waker_ = cx.waker();
      return false;
    }
  }
  if (phase_ == Phase::kDue) return true;
  Driver& driver = Driver::Of(cx);
  if (phase_ == Phase::kAbsolute && deadline <= driver.reactor().Now()) {
    phase_ = Phase::kDue;
    return true;
  }
  if (driver.timers().Add(*this, cx.waker())) driver.Notify();
  return false;
}

TimerQueue::~TimerQueue() {
  {
    const MutexLock lock(mutex_);
    Stamp(clock_.Now());
    while (TimerWheel::Entry* entry = wheel_.PopDue(Instant::Max())) {
      Expel(static_cast<Timer&>(*entry));
    }
  }
  wakes_.WakeAll();
}

bool TimerQueue::Add(Timer& timer, const Waker& waker) {
  timer.waker_ = waker;
  // Relaxed: the lock below publishes it.
  timer.queue_.store(this, std::memory_order_relaxed);
  const MutexLock lock(mutex_);
  if (timer.phase_ == Timer::Phase::kAbsolute) {
    wheel_.Insert(timer);
  } else {
    unstamped_.PushBack(timer);
    if (asleep_until_ == Instant::Min()) return false;
    Stamp(clock_.Now());
  }
  if (timer.deadline >= asleep_until_) return false;
  promised_ = asleep_until_ = timer.deadline;
  return true;
}

bool TimerQueue::Fire(Instant& now) {
  {
    const MutexLock lock(mutex_);
    // Read under the lock, so that it is later than every unstamped timer.
    now = clock_.Now();
    asleep_until_ = Instant::Min();
    if (promised_ <= now) promised_ = Instant::Max();
    Stamp(now);
    while (TimerWheel::Entry* entry = wheel_.PopDue(now)) {
      auto& timer = static_cast<Timer&>(*entry);
      timer.phase_ = Timer::Phase::kDue;
      Expel(timer);
    }
  }
  return wakes_.WakeAll();
}

Instant TimerQueue::PrepareToSleep(Instant limit) {
  const MutexLock lock(mutex_);
  if (!unstamped_.empty()) Stamp(clock_.Now());
  asleep_until_ = std::min({limit, promised_, wheel_.NextDeadline()});
  return asleep_until_;
}

void TimerQueue::Stamp(Instant now) {
  while (Timer* timer = unstamped_.PopFront()) {
    timer->deadline = now.PlusNanoseconds(timer->deadline.nanoseconds());
    timer->phase_ = Timer::Phase::kAbsolute;
    wheel_.Insert(*timer);
  }
}

void TimerQueue::Expel(Timer& timer) {
  wakes_.Add(std::move(timer.waker_));
  // Pairs with the acquire loads in Timer. Its owner may now destroy it.
  timer.queue_.store(nullptr, std::memory_order_release);
}

}  // namespace pollen::internal
