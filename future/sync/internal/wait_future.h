// WaitFuture: the future of every operation that waits in a WaitQueue. It holds
// the place in line, and sees to fairness and misuse.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_WAIT_FUTURE_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_WAIT_FUTURE_H_

#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen::internal {

// A one-off event is never passed over by a Select, and holds no place in line
// that another could use.
enum class Event : bool { kRepeating, kOneOff };

// Calls `attempt(cx, waiter)`, unless the task should yield first (R7).
template <typename T, Event kEvent = Event::kRepeating, typename Attempt>
POLLEN_INLINE Poll<T> PollFairly(Context& cx, Waiter& waiter,
                                 Attempt&& attempt) {
  if (kEvent == Event::kOneOff ? cx.ShouldYieldOneOff() : cx.ShouldYield()) {
    return Pending();
  }
  Poll<T> result = attempt(cx, waiter);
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
template <typename T, Event kEvent, typename Attempt>
class [[nodiscard]] WaitFuture {
 public:
  using Output = T;

  explicit WaitFuture(Attempt attempt) : attempt_(std::move(attempt)) {}

  POLLEN_INLINE Poll<T> poll(Context& cx) {
    if (finished_) PolledAfterReady("A wait on a channel, lock or group");
    Poll<T> result = PollFairly<T, kEvent>(cx, waiter_, attempt_);
    finished_ = result.is_ready();
    return result;
  }

  void withdraw() {
    if (kEvent == Event::kRepeating) waiter_.Withdraw();
  }
  bool may_dangle() const { return MayDangle(attempt_); }

 private:
  Attempt attempt_;
  bool finished_ = false;
  Waiter waiter_;  // Last, so it goes before what `attempt_` keeps alive.
};

template <typename T, Event kEvent = Event::kRepeating, typename Attempt>
WaitFuture<T, kEvent, Attempt> Waiting(Attempt attempt) {
  return WaitFuture<T, kEvent, Attempt>(std::move(attempt));
}

template <typename T, typename Attempt>
auto WaitingOnce(Attempt attempt) {
  return Waiting<T, Event::kOneOff>(std::move(attempt));
}

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_WAIT_FUTURE_H_
