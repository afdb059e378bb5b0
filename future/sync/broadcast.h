// A broadcast: a channel whose every receiver gets every message.
//
//   auto [tx, rx] = MakeBroadcast<Event>(256);
//   tx.Send(event);
//   while (auto delivery = co_await rx.Recv()) Handle(delivery->value);
//
// Lag: senders never wait. A receiver that falls more than the capacity behind
// loses the oldest messages, and goes on from the oldest that is left. That
// Delivery's `missed` says how many it lost. Other receivers lose nothing.
//
// Receivers give nullopt once all senders have gone and they have caught up.
//
// Threads: any thread or runtime may call any method, several at once, except
// to assign an end or to poll one receiver as a stream. Messages are copied
// under a lock, so send a large one as a std::shared_ptr<const T>.
// Lifetime: a future borrows its receiver, which must stay where it is.

#ifndef POLLEN_FUTURE_SYNC_BROADCAST_H_
#define POLLEN_FUTURE_SYNC_BROADCAST_H_

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>

#include "pollen/future/blocking_wait.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/sync/internal/broadcast_state.h"  // IWYU pragma: export
#include "pollen/future/sync/internal/ends.h"
#include "pollen/future/sync/internal/subscription.h"
#include "pollen/future/sync/internal/wait_future.h"

namespace pollen {

// It is also a Stream. A copy goes on from the same message, by itself.
template <typename T>
class BroadcastReceiver {
  using State = internal::BroadcastState<T>;

 public:
  using Item = Delivery<T>;

  BroadcastReceiver() = default;
  explicit BroadcastReceiver(State& state) : place_(state) {}

  // A future of std::optional<Delivery<T>>. If dropped: nothing is lost.
  Future auto Recv() {
    return internal::Waiting<std::optional<Item>>(Receiving{this});
  }

  // Empty if it would have to wait, or at the end; is_drained tells which.
  std::optional<Item> TryRecv() { return state().TryRecv(place_.cursor()); }
  bool is_drained() const { return state().is_drained(place_.cursor()); }

  // For a thread outside any runtime.
  std::optional<Item> BlockingRecv() {
    return internal::BlockingWaitAs("BroadcastReceiver::BlockingRecv", Recv());
  }

  Poll<std::optional<Item>> poll_next(Context& cx) {
    return internal::PollFairly<std::optional<Item>>(cx, place_.next(),
                                                     Receiving{this});
  }
  void cancel_next() { place_.next().Withdraw(); }

 private:
  struct Receiving {
    POLLEN_INLINE Poll<std::optional<Item>> operator()(
        Context& cx, internal::Waiter& waiter) const {
      return self->state().PollRecv(cx, waiter, self->place_.cursor());
    }

    BroadcastReceiver* self;
  };

  State& state() const { return place_.state(); }

  internal::Subscription<State> place_;
};

template <typename T>
class BroadcastSender {
  using State = internal::BroadcastState<T>;

 public:
  BroadcastSender() = default;
  explicit BroadcastSender(const std::shared_ptr<State>& state)
      : state_(internal::MakeEnd<&State::Close>(state)) {}

  // Never waits. Returns how many receivers it was sent to; with none, the
  // message is dropped.
  size_t Send(T value) const { return state().Send(value); }

  // A receiver of the messages that are sent from now on.
  BroadcastReceiver<T> Subscribe() const {
    return BroadcastReceiver<T>(state());
  }

  size_t receiver_count() const { return state().receivers(); }

  // A future that is ready once there is no receiver.
  Future auto Closed() const { return state().Deserted(); }

 private:
  State& state() const { return internal::StateOf(state_); }

  std::shared_ptr<State> state_;
};

template <typename T>
struct Broadcast {
  BroadcastSender<T> sender;
  BroadcastReceiver<T> receiver;
};

// `capacity` is at least one.
template <std::copy_constructible T>
Broadcast<T> MakeBroadcast(size_t capacity) {
  const auto state = internal::MakePooledShared<internal::BroadcastState<T>>(
      internal::CheckedCapacity(capacity));
  return {BroadcastSender<T>(state), BroadcastReceiver<T>(*state)};
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_BROADCAST_H_
