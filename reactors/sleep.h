// Sleep(duration) and SleepUntil(instant): futures that wait for a time.
//
// They may be late, never early, and are not rounded to a millisecond. Sleep
// counts from its first poll; to count from another moment, pass `Now() + d` to
// SleepUntil. A time that has passed is ready at once, and an infinite one
// never is.
//
// If dropped: the timer is cancelled, in constant time. Any thread may drop it.

#ifndef POLLEN_REACTORS_SLEEP_H_
#define POLLEN_REACTORS_SLEEP_H_

#include "absl/time/time.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/reactors/driver.h"  // IWYU pragma: export
#include "pollen/reactors/instant.h"
#include "pollen/reactors/internal/timer_queue.h"

namespace pollen {

class [[nodiscard]] SleepFuture {
 public:
  using Output = void;

  explicit SleepFuture(absl::Duration duration)
      : timer_(internal::Timer::After(absl::ToInt64Nanoseconds(duration))) {}
  explicit SleepFuture(Instant deadline)
      : timer_(internal::Timer::At(deadline)) {}

  Poll<void> poll(Context& cx) {
    if (finished_) internal::PolledAfterReady("Sleep");
    if (!timer_.PollDue(cx) || cx.ShouldYieldOneOff()) return Pending();
    cx.Spend();
    finished_ = true;
    return Ready();
  }

 private:
  internal::Timer timer_;
  bool finished_ = false;
};

inline SleepFuture Sleep(absl::Duration duration) {
  return SleepFuture(duration);
}

inline SleepFuture SleepUntil(Instant deadline) {
  return SleepFuture(deadline);
}

}  // namespace pollen

#endif  // POLLEN_REACTORS_SLEEP_H_
