// A channel: a queue from any number of senders to any number of receivers.
//
//   auto [tx, rx] = MakeChannel<Job>(64);
//   POLLEN_CO_RETURN_IF_ERROR(co_await tx.Send(job));
//   while (std::optional<Job> job = co_await rx.Recv()) ...
//
// Copy an end to get another. Each message goes to one receiver, in the order
// of sending. Senders and receivers that wait are served first come, first
// served. Memory follows the messages that are queued, not the capacity.
//
// It closes when either end calls Close, or when all senders or all receivers
// have gone. Sending then gives kFailedPrecondition. Receivers still get what
// was queued, and then nullopt; the last receiver to go destroys the rest.
//
// Threads: any thread or runtime may call any method, several at once, except
// to assign an end or to poll one receiver as a stream. Messages are moved
// under a lock; a move that throws stops the program.
// Lifetime: a future borrows its end, which must outlive it. Only a Reserve,
// and a Send or Recv that is passed to Spawn, keep a copy of their own.

#ifndef POLLEN_FUTURE_SYNC_CHANNEL_H_
#define POLLEN_FUTURE_SYNC_CHANNEL_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/blocking_wait.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/status_macros.h"
#include "pollen/future/sync/internal/channel_state.h"
#include "pollen/future/sync/internal/ends.h"
#include "pollen/future/sync/internal/wait_future.h"

namespace pollen {

// A reserved slot. Dropping it unused frees the slot. Receivers wait for it,
// even after Close.
template <typename T>
class [[nodiscard]] SendPermit {
 public:
  SendPermit(SendPermit&&) noexcept = default;
  SendPermit& operator=(SendPermit&& other) noexcept {
    SendPermit old(std::move(other));
    state_.swap(old.state_);
    return *this;
  }
  ~SendPermit() {
    if (state_ != nullptr) state_->Settle(nullptr);
  }

  // Never waits, and uses the permit up. If every receiver has gone, `value` is
  // destroyed as the queued messages were.
  void Send(T value) {
    internal::StateOf(std::exchange(state_, nullptr))
        .Settle(std::addressof(value));
  }

 private:
  template <typename>
  friend class Sender;

  explicit SendPermit(std::shared_ptr<internal::ChannelState<T>> state)
      : state_(std::move(state)) {}

  std::shared_ptr<internal::ChannelState<T>> state_;
};

template <typename T>
class Sender {
  using State = internal::ChannelState<T>;

 public:
  // Empty. `tx = {}` drops a sender early.
  Sender() = default;
  explicit Sender(std::shared_ptr<State> state) : state_(std::move(state)) {}

  // A future of absl::Status, which waits for room.
  // If dropped, or on an error: nothing was sent, and `value` is destroyed. To
  // race a send and keep the value, race Reserve.
  Future auto Send(T value) const {
    return internal::Waiting<absl::Status>(
        internal::Sending<T>{{&state()}, std::move(value)});
  }

  // Gives kResourceExhausted if it would have to wait. It moves from `value`
  // only if it succeeds.
  absl::Status TrySend(T&& value) const {
    return state().TrySend(std::addressof(value));
  }
  absl::Status TrySend(const T& value) const { return TrySend(T(value)); }

  // For a thread outside any runtime.
  absl::Status BlockingSend(T value) const {
    return internal::BlockingWaitAs("Sender::BlockingSend",
                                    Send(std::move(value)));
  }

  // A future of absl::StatusOr<SendPermit<T>>. If dropped: nothing is lost.
  Future auto Reserve() const {
    using Result = absl::StatusOr<SendPermit<T>>;
    return internal::Waiting<Result>(
        [state = state_](Context& cx,
                         internal::Waiter& waiter) mutable -> Poll<Result> {
          Poll<absl::Status> slot =
              internal::StateOf(state).PollSend(cx, waiter, nullptr);
          if (slot.is_pending()) return Pending();
          if (!slot->ok()) return Ready(*std::move(slot));
          return Ready(SendPermit<T>(std::move(state)));
        });
  }

  absl::StatusOr<SendPermit<T>> TryReserve() const {
    POLLEN_RETURN_IF_ERROR(state().TrySend(nullptr));
    return SendPermit<T>(state_);
  }

  // Closes the channel for every sender.
  void Close() const { state().Close(); }
  bool is_closed() const { return state().is_closed(); }

  // A future that is ready once the channel is closed.
  Future auto Closed() const {
    return internal::WaitingOnce<void>(
        [state = &state()](Context& cx, internal::Waiter& waiter) {
          return state->PollClosed(cx, waiter);
        });
  }

  // Whether they send to one channel.
  bool operator==(const Sender&) const = default;

  // Messages that are queued, slots that are free, and all slots.
  size_t size() const { return state().size(); }
  size_t available() const { return state().available(); }
  size_t capacity() const { return state().capacity(); }

 private:
  template <typename>
  friend class WeakSender;

  State& state() const { return internal::StateOf(state_); }

  std::shared_ptr<State> state_;
};

// Refers to a channel without keeping it open.
template <typename T>
class WeakSender {
 public:
  WeakSender() = default;
  explicit WeakSender(const Sender<T>& sender) : state_(sender.state_) {}

  // Empty once every Sender has gone.
  std::optional<Sender<T>> Lock() const {
    auto state = state_.lock();
    if (state == nullptr) return std::nullopt;
    return Sender<T>(std::move(state));
  }

 private:
  std::weak_ptr<internal::ChannelState<T>> state_;
};

// It is also a Stream.
template <typename T>
class Receiver {
  using State = internal::ChannelState<T>;

 public:
  // Empty. `rx = {}` drops a receiver early.
  Receiver() = default;
  explicit Receiver(std::shared_ptr<State> state) : state_(std::move(state)) {}

  Receiver(const Receiver&) = default;
  Receiver(Receiver&&) noexcept = default;
  Receiver& operator=(const Receiver&) = default;
  Receiver& operator=(Receiver&&) noexcept = default;
  ~Receiver() { cancel_next(); }

  // A future of the next message, or of nullopt once the channel is closed and
  // empty. If dropped: nothing is lost.
  Future auto Recv() const {
    return internal::Waiting<std::optional<T>>(
        internal::Receiving<T>{{&state()}});
  }

  // A future that waits for one message, appends up to `limit` to `out`, and
  // gives their number: zero at the end. If dropped: nothing is lost.
  Future auto RecvMany(std::vector<T>& out, size_t limit) const {
    if (limit == 0) {
      internal::Misuse(
          "RecvMany was given a limit of zero. Pass at least one.");
    }
    return internal::Waiting<size_t>(
        [state = &state(), &out, limit](Context& cx, internal::Waiter& waiter) {
          return state->PollRecvMany(cx, waiter, out, limit);
        });
  }

  // Empty if it would have to wait, or at the end; is_drained tells which.
  std::optional<T> TryRecv() const { return state().TryRecv(); }

  // For a thread outside any runtime.
  std::optional<T> BlockingRecv() const {
    return internal::BlockingWaitAs("Receiver::BlockingRecv", Recv());
  }

  void Close() const { state().Close(); }
  bool is_closed() const { return state().is_closed(); }
  // Closed, with no message left or to come.
  bool is_drained() const { return state().is_drained(); }

  size_t size() const { return state().size(); }
  size_t capacity() const { return state().capacity(); }

  using Item = T;
  Poll<std::optional<T>> poll_next(Context& cx) {
    return internal::PollFairly<std::optional<T>>(
        cx, next_, internal::Receiving<T>{{&state()}});
  }
  void cancel_next() { next_.Withdraw(); }

 private:
  State& state() const { return internal::StateOf(state_); }

  internal::StreamWaiter next_;  // First: assigned before the channel can go.
  std::shared_ptr<State> state_;
};

template <typename T>
struct Channel {
  Sender<T> sender;
  Receiver<T> receiver;
};

// Send waits while `capacity` messages are queued. It is at least one.
template <std::move_constructible T>
Channel<T> MakeChannel(size_t capacity) {
  using State = internal::ChannelState<T>;
  const auto state =
      internal::MakePooledShared<State>(internal::CheckedCapacity(capacity));
  auto senders = internal::MakeEnd<&State::Close>(state);
  auto receivers = internal::MakeEnd<&State::Desert>(state);
  state->senders = senders;
  state->receivers = receivers;
  return {Sender<T>(std::move(senders)), Receiver<T>(std::move(receivers))};
}

// Send never waits, so nothing holds back a fast sender.
template <std::move_constructible T>
Channel<T> MakeUnboundedChannel() {
  return MakeChannel<T>(PTRDIFF_MAX);
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_CHANNEL_H_
