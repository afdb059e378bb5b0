// Interval: ticks at a steady period, without drift.
//
//   Interval interval(absl::Seconds(1));
//   while (true) { co_await interval.Tick(); Report(); }
//
// The first tick is at once, or at `start`. Each gives the time for which it
// was due, and may be late but never early. It is also a Stream that never
// ends.
//
// Threads: one task at a time. Lifetime: it must outlive a Tick.
// If a Tick is dropped: the next Tick waits for the same one.

#ifndef POLLEN_REACTORS_INTERVAL_H_
#define POLLEN_REACTORS_INTERVAL_H_

#include <cstdint>
#include <optional>

#include "absl/time/time.h"
#include "pollen/future/future.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/stream.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/sleep.h"

namespace pollen {

// What follows a tick that was taken more than a whole period late.
enum class MissedTicks : uint8_t {
  kSkip,   // The next tick of the original schedule that is still to come.
  kBurst,  // Every missed tick, at once.
  kDelay,  // A new schedule, one period after the late tick was taken.
};

class Interval {
 public:
  // `period` is positive.
  explicit Interval(absl::Duration period,
                    MissedTicks missed = MissedTicks::kSkip);
  Interval(Instant start, absl::Duration period,
           MissedTicks missed = MissedTicks::kSkip);

  Interval(Interval&& other) noexcept;
  Interval& operator=(Interval&& other) noexcept;

  using Item = Instant;
  Poll<std::optional<Instant>> poll_next(Context& cx);
  void cancel_next();

  // A future of an Instant.
  Future auto Tick() {
    return PollFn([next = Next(*this)](Context& cx) mutable -> Poll<Instant> {
      const Poll<std::optional<Instant>> tick = next.poll(cx);
      if (tick.is_pending()) return Pending();
      return Ready(**tick);
    });
  }

  // Moves the next tick to one period from now, or to `next`.
  void Reset() { ResetAt(Now() + period_); }
  void ResetAt(Instant next);

  absl::Duration period() const { return period_; }

 private:
  void Restart();
  Instant After(Instant due, Instant now) const;

  absl::Duration period_;
  MissedTicks missed_;
  std::optional<Instant> due_;  // Empty until the first poll, for "at once".
  std::optional<SleepFuture> sleep_;
  Waker waker_;  // For a Reset from another branch of the waiting task.
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_INTERVAL_H_
