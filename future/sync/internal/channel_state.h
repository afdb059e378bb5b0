// What the ends of a channel point to. Thread-safe.
//
// Free slots are the permits of one queue, and messages those of another. So a
// woken sender or receiver cannot be overtaken, and one that is dropped leaves
// its slot or message to the next.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_CHANNEL_STATE_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_CHANNEL_STATE_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/sync/internal/brief_mutex.h"
#include "pollen/future/sync/internal/ends.h"
#include "pollen/future/sync/internal/ring.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen::internal {

template <typename T>
class ChannelState {
 public:
  explicit ChannelState(size_t capacity)
      : room_(mutex_, capacity), capacity_(capacity) {}

  // With a `value` these send it, and move from it only then. With null they
  // reserve a slot, for Settle.
  POLLEN_INLINE Poll<absl::Status> PollSend(Context& cx, Waiter& waiter,
                                            T* value) {
    Section held(mutex_);
    if (closed_) [[unlikely]] {
      room_.Leave(held, waiter);
      return Ready(ChannelClosedError());
    }
    if (!room_.PollTake(held, cx, waiter)) return Pending();
    UseSlot(held, value);
    return Ready(absl::OkStatus());
  }
  absl::Status TrySend(T* value) {
    Section held(mutex_);
    if (closed_) return ChannelClosedError();
    if (!room_.TryTake(held)) return ChannelFullError();
    UseSlot(held, value);
    return absl::OkStatus();
  }

  // Ends a reservation, with a message or without.
  void Settle(T* value) {
    Section held(mutex_);
    --reserved_;
    if (value != nullptr && !deserted_) return UseSlot(held, value);
    room_.Give(held);
    if (IsDrained()) unread_.CallAll(held);
  }

  POLLEN_INLINE Poll<std::optional<T>> PollRecv(Context& cx, Waiter& waiter) {
    Section held(mutex_);
    if (EndsWait(held, waiter)) return Ready(std::optional<T>());
    if (!unread_.PollTake(held, cx, waiter)) return Pending();
    return Poll<std::optional<T>>(std::in_place, std::in_place, Pop(held));
  }

  Poll<size_t> PollRecvMany(Context& cx, Waiter& waiter, std::vector<T>& out,
                            size_t limit) {
    Section held(mutex_);
    if (EndsWait(held, waiter)) return Ready(size_t{0});
    if (!unread_.PollTake(held, cx, waiter)) return Pending();
    size_t count = 0;
    do {
      out.push_back(Pop(held));
    } while (++count < limit && unread_.TryTake(held));
    return Ready(count);
  }

  std::optional<T> TryRecv() {
    Section held(mutex_);
    if (messages_.empty() || !unread_.TryTake(held)) return std::nullopt;
    return std::optional<T>(std::in_place, Pop(held));
  }

  Poll<void> PollClosed(Context& cx, Waiter& waiter) {
    Section held(mutex_);
    return closing_.PollCondition(held, cx, waiter, closed_);
  }

  void Close() {
    Section held(mutex_);
    MarkClosed(held);
  }

  // The last receiver has gone.
  void Desert() {
    Ring<T> unwanted;  // Destroyed unlocked: they may hold this channel's ends.
    Section held(mutex_);
    deserted_ = true;
    messages_.swap(unwanted);
    MarkClosed(held);
  }

  size_t available() {
    const Section held(mutex_);
    return room_.permits(held);
  }
  size_t capacity() const { return capacity_; }
  size_t size() {
    const Section held(mutex_);
    return messages_.size();
  }
  bool is_closed() {
    const Section held(mutex_);
    return closed_;
  }
  bool is_drained() {
    const Section held(mutex_);
    return IsDrained();
  }

  // Set once, before it is shared.
  std::weak_ptr<ChannelState> senders;
  std::weak_ptr<ChannelState> receivers;

 private:
  // A message that is promised to another receiver counts: it may come back.
  bool IsDrained() const {
    return closed_ && messages_.empty() && (reserved_ == 0 || deserted_);
  }

  bool EndsWait(Section& held, Waiter& waiter) {
    if (!IsDrained()) [[likely]] {
      return false;
    }
    unread_.Leave(held, waiter);
    return true;
  }

  POLLEN_INLINE void UseSlot(Section& held, T* value) {
    if (value == nullptr) {
      ++reserved_;
    } else {
      messages_.Push(std::move(*value));
      unread_.Give(held);
    }
  }

  POLLEN_INLINE T Pop(Section& held) noexcept {
    T message = std::move(messages_.front());
    messages_.Pop();
    room_.Give(held);
    if (IsDrained()) unread_.CallAll(held);
    return message;
  }

  void MarkClosed(Section& held) {
    closed_ = true;
    room_.CallAll(held);
    closing_.CallAll(held);
    if (IsDrained()) unread_.CallAll(held);
  }

  BriefMutex mutex_;  // Guards all below.
  bool closed_ = false;
  bool deserted_ = false;
  Ring<T> messages_;
  WaitQueue room_;
  WaitQueue unread_{mutex_};
  WaitQueue closing_{mutex_};
  size_t reserved_ = 0;
  const size_t capacity_;
};

// An operation on a channel, for WaitFuture. It borrows its end, which costs no
// count, unless it is spawned and so may outlive it.
template <typename T, std::weak_ptr<ChannelState<T>> ChannelState<T>::* kEnd>
struct Borrowing {
  using End = std::shared_ptr<ChannelState<T>>;

  bool may_dangle() const {
    share = std::make_unique<End>((state->*kEnd).lock());
    return false;
  }

  ChannelState<T>* state;
  mutable std::unique_ptr<End> share = nullptr;  // One word to clear, not two.
};

template <typename T>
struct Sending : Borrowing<T, &ChannelState<T>::senders> {
  POLLEN_INLINE Poll<absl::Status> operator()(Context& cx, Waiter& waiter) {
    return this->state->PollSend(cx, waiter, std::addressof(value));
  }

  T value;
};

template <typename T>
struct Receiving : Borrowing<T, &ChannelState<T>::receivers> {
  POLLEN_INLINE Poll<std::optional<T>> operator()(Context& cx, Waiter& waiter) {
    return this->state->PollRecv(cx, waiter);
  }
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_CHANNEL_STATE_H_
