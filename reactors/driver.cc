#include "pollen/reactors/driver.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/status_macros.h"

namespace pollen {
namespace {

using internal::MutexLock;

// A busy worker spends under 1% of its time on polls that find nothing.
constexpr int64_t kNanosecondsBetweenPolls = 100'000;

constinit thread_local const Reactor* current_clock = nullptr;

}  // namespace

Instant Now() {
  return current_clock == nullptr ? MonotonicNow() : current_clock->Now();
}

void Driver::UseClockOf(Driver* driver) {
  current_clock = driver == nullptr ? nullptr : &driver->reactor();
}

Driver::Ownership::Ownership(Driver& driver) : driver_(driver) {
  const MutexLock lock(driver_.mutex_);
  driver_.reactor_->Enter();
}

Driver::Ownership::~Ownership() {
  const MutexLock lock(driver_.mutex_);
  Instant now;
  driver_.timers_.Fire(now);  // Timers run on while nobody drives.
  driver_.reactor_->Leave();
}

absl::StatusOr<std::unique_ptr<Driver>> Driver::Create(
    const ReactorFactory& make_reactor, Sharing sharing, absl::Duration spin) {
  if (spin < absl::ZeroDuration()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "spin must not be negative, but is ", absl::FormatDuration(spin)));
  }
  POLLEN_ASSIGN_OR_RETURN(auto reactor, make_reactor(sharing));
  return std::unique_ptr<Driver>(new Driver(std::move(reactor), spin));
}

Driver::Driver(std::unique_ptr<Reactor> reactor, absl::Duration spin)
    : reactor_(std::move(reactor)),
      spin_(absl::ToInt64Nanoseconds(spin)),
      timers_(*reactor_) {}

Driver::~Driver() { reactor_->Shutdown(); }

Driver& Driver::Of(const Context& cx) {
  if (cx.driver() == nullptr) [[unlikely]] {
    internal::Misuse(
        "a timer or socket was polled outside a runtime. Await it in a task, "
        "or pass it to Runtime::BlockOn.");
  }
  return *cx.driver();
}

Instant Driver::Sleep(Instant limit, int64_t spin_nanoseconds) {
  const MutexLock lock(mutex_);
  bool waited = spin_nanoseconds > 0 && Spin(limit, spin_nanoseconds);
  if (!waited) {
    const Instant deadline = timers_.PrepareToSleep(limit);
    waited = state_.TryFallAsleep();
    if (waited) reactor_->Wait(deadline);
  }
  state_.WakeUp();
  // A stream of notifications must not keep the sockets from being polled.
  if (!waited) return PollLocked();
  timers_.Fire(polled_at_);
  return polled_at_;
}

// Returns whether there is a reason to stop waiting.
bool Driver::Spin(Instant limit, int64_t nanoseconds) {
  Instant now = reactor_->Now();
  const Instant end = now.PlusNanoseconds(nanoseconds);
  while (now < end) {
    if (reactor_->Wait(Instant::Min()) || timers_.Fire(now) || now >= limit ||
        state_.is_notified()) {
      return true;
    }
  }
  return false;
}

Instant Driver::Poll() {
  const MutexLock lock(mutex_);
  return PollLocked();
}

Instant Driver::PollLocked() {
  Instant now;
  timers_.Fire(now);
  if (now >= polled_at_.PlusNanoseconds(kNanosecondsBetweenPolls)) {
    reactor_->Wait(Instant::Min());
    polled_at_ = now;
  }
  return now;
}

void Driver::Assist() {
  if (!mutex_.TryLock()) return;  // The owner is back.
  PollLocked();
  mutex_.Unlock();
}

void Driver::Notify() {
  if (state_.Notify()) reactor_->Notify();
}

}  // namespace pollen
