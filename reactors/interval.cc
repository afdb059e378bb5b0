#include "pollen/reactors/interval.h"

#include <optional>
#include <utility>

#include "absl/time/time.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/reactors/driver.h"

namespace pollen {

Interval::Interval(absl::Duration period, MissedTicks missed)
    : period_(period), missed_(missed) {
  if (period < absl::Nanoseconds(1)) {
    internal::Misuse(
        "an Interval was given a period of zero or less. Pass a positive one; "
        "to run as often as possible, co_await Yield() in a loop.");
  }
}

Interval::Interval(Instant start, absl::Duration period, MissedTicks missed)
    : Interval(period, missed) {
  due_ = start;
}

Interval::Interval(Interval&& other) noexcept
    : period_(other.period_), missed_(other.missed_), due_(other.due_) {}

Interval& Interval::operator=(Interval&& other) noexcept {
  period_ = other.period_;
  missed_ = other.missed_;
  due_ = other.due_;
  Restart();
  return *this;
}

void Interval::ResetAt(Instant next) {
  due_ = next;
  Restart();
}

void Interval::Restart() {
  sleep_.reset();
  std::exchange(waker_, Waker()).Wake();
}

void Interval::cancel_next() {
  sleep_.reset();
  waker_ = Waker();
}

Poll<std::optional<Instant>> Interval::poll_next(Context& cx) {
  if (cx.ShouldYield()) return Pending();
  const Reactor& clock = Driver::Of(cx).reactor();
  if (!due_.has_value()) due_ = clock.Now();
  if (!sleep_.has_value()) sleep_.emplace(*due_);
  if (sleep_->poll(cx).is_pending()) {
    waker_ = cx.waker();
    return Pending();
  }
  cancel_next();
  return Ready(std::exchange(due_, After(*due_, clock.Now())));
}

Instant Interval::After(Instant due, Instant now) const {
  const Instant on_schedule = due + period_;
  if (on_schedule > now || missed_ == MissedTicks::kBurst) return on_schedule;
  if (missed_ == MissedTicks::kDelay) return now + period_;
  return now + (period_ - (now - due) % period_);
}

}  // namespace pollen
