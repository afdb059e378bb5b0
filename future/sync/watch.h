// A watch: one value that changes, such as a configuration or a state.
//
//   auto [tx, rx] = MakeWatch(Config());
//   tx.Send(new_config);
//   while (std::optional<Config> config = co_await rx.Recv()) Apply(*config);
//
// Senders never wait. A receiver that is slow skips values, but always gets the
// last one, even if every sender has gone. A new receiver counts the value that
// is there as seen; read it with Get.
//
// Threads: any thread or runtime may call any method, several at once, except
// to assign an end or to poll one receiver as a stream. The value is copied,
// and the functions given to Read, Modify and WaitFor run, under a lock. So
// they must be quick, and must leave the watch alone.
// Lifetime: a future borrows its end, and a receiver must stay where it is.

#ifndef POLLEN_FUTURE_SYNC_WATCH_H_
#define POLLEN_FUTURE_SYNC_WATCH_H_

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "pollen/future/blocking_wait.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/sync/internal/ends.h"
#include "pollen/future/sync/internal/subscription.h"
#include "pollen/future/sync/internal/wait_future.h"
#include "pollen/future/sync/internal/watch_state.h"

namespace pollen {

// It is also a Stream of what Recv gives. A copy has seen what this one has.
template <typename T>
class WatchReceiver {
  using State = internal::WatchState<T>;

 public:
  using Item = T;

  WatchReceiver() = default;
  explicit WatchReceiver(State& state) : place_(state) {}

  // The value now. Peek does not count it as seen.
  T Get() { return state().Get(&place_.cursor()); }
  T Peek() const { return state().Get(nullptr); }

  // Returns `read(value)`, for a value that is too large to copy.
  template <std::invocable<const T&> Fn>
  auto Read(Fn read) {
    return state().Read(read, &place_.cursor());
  }

  // Counts the value as unseen, so that a loop of Recv starts with it.
  void MarkChanged() { state().MarkChanged(place_.cursor()); }
  bool is_closed() const { return state().is_closed(); }
  bool has_changed() const { return state().has_changed(place_.cursor()); }

  // A future of the next value that this receiver has not seen, or of nullopt
  // if all senders have gone. If dropped: nothing is lost.
  Future auto Recv() { return internal::Waiting<std::optional<T>>(Unseen()); }

  // The same for the first value, starting with the present one, that `wanted`
  // accepts. It can miss one that is soon replaced.
  template <std::predicate<const T&> Fn>
  Future auto WaitFor(Fn wanted) {
    return internal::Waiting<std::optional<T>>(
        [this, wanted = std::move(wanted)](Context& cx,
                                           internal::Waiter& waiter) mutable {
          return state().PollValue(
              cx, waiter, place_.cursor(),
              [&](const T& value, bool /*unseen*/) { return wanted(value); });
        });
  }

  // For a thread outside any runtime.
  std::optional<T> BlockingRecv() {
    return internal::BlockingWaitAs("WatchReceiver::BlockingRecv", Recv());
  }

  Poll<std::optional<T>> poll_next(Context& cx) {
    return internal::PollFairly<std::optional<T>>(cx, place_.next(), Unseen());
  }
  void cancel_next() { place_.next().Withdraw(); }

 private:
  State& state() const { return place_.state(); }

  auto Unseen() {
    return [this](Context& cx, internal::Waiter& waiter) {
      return state().PollValue(
          cx, waiter, place_.cursor(),
          [](const T& /*value*/, bool unseen) { return unseen; });
    };
  }

  internal::Subscription<State> place_;
};

template <typename T>
class WatchSender {
  using State = internal::WatchState<T>;

 public:
  WatchSender() = default;
  explicit WatchSender(const std::shared_ptr<State>& state)
      : state_(internal::MakeEnd<&State::Close>(state)) {}

  // Replaces the value, with or without receivers, and returns the old one.
  T Send(T value) const {
    Modify([&value](T& current) { std::ranges::swap(current, value); });
    return value;
  }

  // Calls `change(value)`. If that returns false, receivers are not told.
  template <std::invocable<T&> Fn>
  void Modify(Fn change) const {
    state().Modify([&change](T& value) {
      if constexpr (std::same_as<std::invoke_result_t<Fn&, T&>, bool>) {
        return change(value);
      } else {
        change(value);
        return true;
      }
    });
  }

  T Get() const { return state().Get(nullptr); }

  WatchReceiver<T> Subscribe() const { return WatchReceiver<T>(state()); }
  size_t receiver_count() const { return state().receivers(); }

  // A future that is ready once there is no receiver.
  Future auto Closed() const { return state().Deserted(); }

 private:
  State& state() const { return internal::StateOf(state_); }

  std::shared_ptr<State> state_;
};

template <typename T>
struct Watch {
  WatchSender<T> sender;
  WatchReceiver<T> receiver;
};

template <std::copyable T>
Watch<T> MakeWatch(T initial) {
  const auto state =
      internal::MakePooledShared<internal::WatchState<T>>(std::move(initial));
  return {WatchSender<T>(state), WatchReceiver<T>(*state)};
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_WATCH_H_
