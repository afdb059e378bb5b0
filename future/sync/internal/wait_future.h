// WaitFuture: the future of every operation that waits in a WaitQueue. It holds
// the place in line, and sees to fairness and misuse.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_WAIT_FUTURE_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_WAIT_FUTURE_H_

#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen::internal {

// Calls `attempt`, unless the task should yield first (R7).
template <typename T, typename Attempt>
[[gnu::always_inline]] inline Poll<T> PollFairly(Context& cx, Attempt attempt) {
  Poll<T> result = cx.ShouldYield() ? Poll<T>(Pending()) : Poll<T>(attempt());
  if (result.is_ready()) cx.Spend();
  return result;
}

// The place in line of a receiver that is polled as a stream. A copy has none,
// and a move gives it up.
struct StreamWaiter : Waiter {
  StreamWaiter() = default;
  StreamWaiter(const StreamWaiter& /*other*/) : Waiter() {}
  StreamWaiter(StreamWaiter&& other) noexcept : Waiter() { other.Withdraw(); }
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies nothing.
  StreamWaiter& operator=(const StreamWaiter& /*other*/) {
    Withdraw();
    return *this;
  }
  StreamWaiter& operator=(StreamWaiter&& other) noexcept {
    other.Withdraw();
    return *this = other;
  }
};

// `Attempt` is a function `Poll<T>(Context&, Waiter&)`.
template <typename T, typename Attempt>
class [[nodiscard]] WaitFuture {
 public:
  using Output = T;

  explicit WaitFuture(Attempt attempt) : attempt_(std::move(attempt)) {}

  [[gnu::always_inline]] Poll<T> poll(Context& cx) {
    if (finished_) PolledAfterReady("A wait on a channel, lock or group");
    Poll<T> result = PollFairly<T>(cx, [&] { return attempt_(cx, waiter_); });
    finished_ = result.is_ready();
    return result;
  }

 private:
  Attempt attempt_;
  bool finished_ = false;
  Waiter waiter_;  // Last, so it goes before what `attempt_` keeps alive.
};

template <typename T, typename Attempt>
WaitFuture<T, Attempt> Waiting(Attempt attempt) {
  return WaitFuture<T, Attempt>(std::move(attempt));
}

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_WAIT_FUTURE_H_
