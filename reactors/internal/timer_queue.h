// The timers of one driver. Any thread may use a queue.
//
// Reading the clock costs more than the rest of a timeout, and most timeouts
// never fire. So a relative timer first joins a list, and the driver stamps the
// whole list with one reading after the polls that made them. That can only
// make a timer later.

#ifndef POLLEN_REACTORS_INTERNAL_TIMER_QUEUE_H_
#define POLLEN_REACTORS_INTERNAL_TIMER_QUEUE_H_

#include <atomic>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "pollen/future/context.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/waker.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/internal/timer_wheel.h"
#include "pollen/reactors/reactor.h"

namespace pollen::internal {

class TimerQueue;

// One deadline, living in its future. It may outlive its queue, but must not be
// destroyed at the same time as the queue.
class Timer : public TimerWheel::Entry {
 public:
  // Counts from the first poll.
  static Timer After(int64_t nanoseconds) {
    return Timer(Instant::FromNanoseconds(nanoseconds),
                 nanoseconds <= 0 ? Phase::kDue : Phase::kRelative);
  }
  static Timer At(Instant deadline) {
    return Timer(deadline, Phase::kAbsolute);
  }

  Timer(Timer&& other) noexcept;
  ~Timer() { Cancel(); }

  // Returns whether the time has come. If not, the waker of `cx` will be called
  // when it does.
  bool PollDue(Context& cx);

  void Cancel();

 private:
  friend class TimerQueue;

  enum class Phase : uint8_t {
    kRelative,  // `deadline` holds a duration.
    kAbsolute,
    kDue,
  };

  Timer(Instant time, Phase phase) : phase_(phase) { deadline = time; }

  // While queue_ is set, the queue's lock guards the rest.
  Phase phase_;
  std::atomic<TimerQueue*> queue_ = nullptr;
  Waker waker_;
};

class TimerQueue {
 public:
  explicit TimerQueue(const Reactor& clock) : clock_(clock) {}
  // Wakes the timers that remain, which then join their next poller's queue.
  ~TimerQueue();

  // Wakes the timers that are due, and returns whether there were any. One
  // thread at a time.
  bool Fire(Instant& now);

  // The driver is about to sleep until `limit` at the latest. Returns when it
  // must wake. Until its next Fire, an earlier timer notifies it.
  Instant PrepareToSleep(Instant limit);

 private:
  friend class Timer;

  // Returns whether the driver must be notified.
  bool Add(Timer& timer, const Waker& waker);
  void Unlink(Timer& timer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Stamp(Instant now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Expel(Timer& timer) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Reactor& clock_;
  WakeList wakes_;

  Mutex mutex_;
  List<Timer> unstamped_ ABSL_GUARDED_BY(mutex_);
  Instant asleep_until_ ABSL_GUARDED_BY(mutex_) = Instant::Min();
  // The deadline that the driver was last notified for. It keeps that date even
  // if the timer is cancelled, or each short-lived timeout would notify again.
  Instant promised_ ABSL_GUARDED_BY(mutex_) = Instant::Max();
  TimerWheel wheel_ ABSL_GUARDED_BY(mutex_);
};

inline void Timer::Cancel() {
  // Acquire pairs with the release in Expel, the queue's last use of the timer.
  TimerQueue* const queue = queue_.load(std::memory_order_acquire);
  if (queue == nullptr) return;
  const MutexLock lock(queue->mutex_);
  if (is_linked()) queue->Unlink(*this);
}

inline void TimerQueue::Unlink(Timer& timer) {
  if (timer.phase_ == Timer::Phase::kRelative) {
    timer.Unlink();
  } else {
    wheel_.Remove(timer);
  }
  // Relaxed: only the timer's owner, who is calling, reads it without the lock.
  timer.queue_.store(nullptr, std::memory_order_relaxed);
}

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_INTERNAL_TIMER_QUEUE_H_
