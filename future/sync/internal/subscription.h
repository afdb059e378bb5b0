// Subscription: what a receiver of a broadcast or a watch consists of. It
// counts as a receiver while it lives, and a copy starts from the same cursor.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_SUBSCRIPTION_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_SUBSCRIPTION_H_

#include <cstdint>
#include <memory>
#include <utility>

#include "pollen/future/sync/internal/ends.h"
#include "pollen/future/sync/internal/wait_future.h"

namespace pollen::internal {

template <typename State>
class Subscription {
 public:
  Subscription() = default;
  explicit Subscription(State& state)
      : state_(state.shared_from_this()), cursor_(state.Subscribe(nullptr)) {}

  Subscription(const Subscription& other)
      : state_(other.state_),
        cursor_(state_ == nullptr ? 0 : state_->Subscribe(&other.cursor_)) {}
  Subscription(Subscription&&) noexcept = default;
  Subscription& operator=(Subscription other) noexcept {
    next_.Withdraw();
    state_.swap(other.state_);
    std::swap(cursor_, other.cursor_);
    return *this;
  }
  ~Subscription() {
    if (state_ != nullptr) state_->Unsubscribe(cursor_);
  }

  State& state() const { return StateOf(state_); }

  // Only the state reads or writes it, under its mutex.
  uint64_t& cursor() { return cursor_; }
  const uint64_t& cursor() const { return cursor_; }

  // For when the receiver is polled as a stream.
  Waiter& next() { return next_; }

 private:
  std::shared_ptr<State> state_;
  uint64_t cursor_ = 0;
  StreamWaiter next_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_SUBSCRIPTION_H_
