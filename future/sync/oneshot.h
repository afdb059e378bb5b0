// A oneshot: a channel for a single value, such as the answer to a request.
//
//   auto [tx, rx] = MakeOneshot<Answer>();
//   POLLEN_CO_RETURN_IF_ERROR(co_await requests.Send({key, std::move(tx)}));
//   std::optional<Answer> answer = co_await rx.Recv();
//
// The receiver gives nullopt if the sender is dropped without sending, and
// after the value has been taken.
//
// Threads: any thread or runtime may call any method.
// Lifetime: a future borrows the channel, so keep some end alive meanwhile.

#ifndef POLLEN_FUTURE_SYNC_ONESHOT_H_
#define POLLEN_FUTURE_SYNC_ONESHOT_H_

#include <concepts>
#include <memory>
#include <optional>
#include <variant>

#include "absl/status/status.h"
#include "pollen/future/blocking_wait.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/sync/internal/ends.h"
#include "pollen/future/sync/internal/oneshot_state.h"
#include "pollen/future/sync/internal/wait_future.h"

namespace pollen {

template <typename T>
class OneshotSender {
  using State = internal::OneshotState<T>;

 public:
  OneshotSender() = default;
  explicit OneshotSender(State* state) : state_(state) {}

  // Never waits. Gives kFailedPrecondition if the receiver has gone or closed,
  // or if a value was sent already, and then does not move from `value`.
  absl::Status Send(T&& value) const { return state().Send(value); }
  absl::Status Send(const T& value) const { return Send(T(value)); }

  // Whether Send would fail, and a future that waits for that: with it, work
  // for an answer that nobody wants can stop.
  bool is_closed() const { return state().is_closed(); }
  Future auto Closed() const {
    return internal::WaitingOnce<void>(
        [state = &state()](Context& cx, internal::Waiter& waiter) {
          return state->PollClosed(cx, waiter);
        });
  }

 private:
  State& state() const { return internal::StateOf(state_); }

  std::unique_ptr<State, internal::OneshotDropper<false>> state_;
};

// It is also a future itself, for returning or spawning. Dropping that closes
// the channel and destroys the value.
template <typename T>
class OneshotReceiver {
  using State = internal::OneshotState<T>;

 public:
  OneshotReceiver() = default;
  explicit OneshotReceiver(State* state) : state_(state) {}

  OneshotReceiver(OneshotReceiver&&) noexcept = default;
  OneshotReceiver& operator=(OneshotReceiver&&) noexcept = default;
  ~OneshotReceiver() { waiter_.Withdraw(); }

  // A future of std::optional<T>. If dropped: nothing is lost.
  Future auto Recv() const {
    return internal::WaitingOnce<std::optional<T>>(Receiving{&state()});
  }

  // Empty if it would have to wait, or if there is no value to take.
  std::optional<T> TryRecv() const { return state().TryRecv(); }

  // For a thread outside any runtime.
  std::optional<T> BlockingRecv() const {
    return internal::BlockingWaitAs("OneshotReceiver::BlockingRecv", Recv());
  }

  // Refuses a later Send. A value that has come can still be taken.
  void Close() const { state().Close(); }
  // Whether Recv would be ready at once.
  bool is_closed() const { return state().is_closed(); }

  using Output = std::optional<T>;
  POLLEN_INLINE Poll<Output> poll(Context& cx) {
    return internal::PollFairly<Output, internal::Event::kOneOff>(
        cx, waiter_, Receiving{&state()});
  }

 private:
  struct Receiving {
    POLLEN_INLINE Poll<Output> operator()(Context& cx,
                                          internal::Waiter& waiter) const {
      return state->PollRecv(cx, waiter);
    }

    State* state;
  };

  State& state() const { return internal::StateOf(state_); }

  internal::StreamWaiter waiter_;  // First: assigned before the state can go.
  std::unique_ptr<State, internal::OneshotDropper<true>> state_;
};

template <typename T>
struct Oneshot {
  OneshotSender<T> sender;
  OneshotReceiver<T> receiver;
};

// For a signal with no value, T is std::monostate.
template <std::move_constructible T = std::monostate>
Oneshot<T> MakeOneshot() {
  auto* const state = new internal::OneshotState<T>;
  return {OneshotSender<T>(state), OneshotReceiver<T>(state)};
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_ONESHOT_H_
