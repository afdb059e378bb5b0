// Timeout(duration, future) and TimeoutAt(instant, future): give up on a future
// that takes too long.
//
// The result is absl::StatusOr<T>, or absl::Status for void; a future that
// gives a status already keeps its type. The future is polled before the clock
// is consulted, so a result that this poll gives wins even at a deadline that
// has passed. Timeout counts from its first poll.
//
// It owns the future and destroys it before answering. A JoinHandle may be
// passed by reference instead, and its task then runs on.
// If dropped: the same as dropping the future.

#ifndef POLLEN_REACTORS_TIMEOUT_H_
#define POLLEN_REACTORS_TIMEOUT_H_

#include <optional>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/fallible.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/owned.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/internal/timer_queue.h"

namespace pollen {

// Whether `status` says that the Timeout which returned it expired. False for a
// kDeadlineExceeded from the future inside, even from a nested Timeout.
bool IsTimeout(const absl::Status& status);

namespace internal {

absl::Status TimeoutError();
absl::Status WithoutTimeoutMark(absl::Status status);

}  // namespace internal

template <Future F>
class [[nodiscard]] TimeoutFuture {
 public:
  using Output = internal::Fallible<OutputOf<F>>;

  TimeoutFuture(absl::Duration duration, F future)
      : future_(std::move(future)),
        timer_(internal::Timer::After(absl::ToInt64Nanoseconds(duration))) {}
  TimeoutFuture(Instant deadline, F future)
      : future_(std::move(future)), timer_(internal::Timer::At(deadline)) {}

  Poll<Output> poll(Context& cx) {
    if (!future_.has_value()) internal::PolledAfterReady("Timeout");
    if (cx.ShouldYield()) return Pending();
    if (Poll<OutputOf<F>> inner = future_->poll(cx); inner.is_ready()) {
      future_.reset();
      timer_.Cancel();
      return Ready(Flatten(std::move(inner)));
    }
    // Whatever the budget: a future that spends it all must still time out.
    if (!timer_.PollDue(cx)) return Pending();
    future_.reset();
    cx.Spend();
    return Ready(Output(internal::TimeoutError()));
  }

  void withdraw() {
    if (future_.has_value()) Withdraw(*future_);
  }
  bool may_dangle() const {
    return future_.has_value() && internal::MayDangle(*future_);
  }

 private:
  static Output Flatten([[maybe_unused]] Poll<OutputOf<F>>&& inner) {
    if constexpr (std::is_void_v<OutputOf<F>>) {
      return absl::OkStatus();
    } else {
      if constexpr (internal::HasStatus<OutputOf<F>>) {
        if (!inner->ok()) {
          return internal::WithoutTimeoutMark(internal::StatusOf(*inner));
        }
      }
      return *std::move(inner);
    }
  }

  std::optional<F> future_;
  internal::Timer timer_;
};

template <internal::FutureArgument F>
TimeoutFuture<internal::Owned<F>> Timeout(absl::Duration duration, F&& future) {
  return {duration, internal::Own(std::forward<F>(future))};
}

template <internal::FutureArgument F>
TimeoutFuture<internal::Owned<F>> TimeoutAt(Instant deadline, F&& future) {
  return {deadline, internal::Own(std::forward<F>(future))};
}

}  // namespace pollen

#endif  // POLLEN_REACTORS_TIMEOUT_H_
