// What the ends of a oneshot point to. Thread-safe.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_ONESHOT_STATE_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_ONESHOT_STATE_H_

#include <memory>
#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/sync/internal/brief_mutex.h"
#include "pollen/future/sync/internal/ends.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen::internal {

template <typename T>
class OneshotState : public Pooled {
 public:
  absl::Status Send(T& value) {
    Section held(mutex_);
    if (closed_) return ChannelClosedError();
    value_.emplace(std::move(value));
    MarkClosed(held);
    return absl::OkStatus();
  }

  // Ready once a value has come or none will.
  Poll<void> PollClosed(Context& cx, Waiter& waiter) {
    Section held(mutex_);
    return queue_.PollCondition(held, cx, waiter, closed_);
  }

  POLLEN_INLINE Poll<std::optional<T>> PollRecv(Context& cx, Waiter& waiter) {
    Section held(mutex_);
    if (queue_.PollCondition(held, cx, waiter, closed_).is_pending()) {
      return Pending();
    }
    return Ready(Take());
  }

  std::optional<T> TryRecv() {
    const Section held(mutex_);
    return Take();
  }

  void Close() {
    Section held(mutex_);
    MarkClosed(held);
  }

  bool is_closed() {
    const Section held(mutex_);
    return closed_;
  }

  // Drops an end; the second to go frees the state. Returns a value that nobody
  // wants, to be destroyed unlocked.
  std::optional<T> Leave(bool receiver) {
    std::unique_ptr<OneshotState> last;
    Section held(mutex_);
    if (std::exchange(half_gone_, true)) last.reset(this);
    MarkClosed(held);
    return receiver ? Take() : std::nullopt;
  }

 private:
  std::optional<T> Take() {
    std::optional<T> taken = std::move(value_);
    value_.reset();
    return taken;
  }

  void MarkClosed(Section& held) {
    if (!std::exchange(closed_, true)) queue_.CallAll(held);
  }

  BriefMutex mutex_;  // Guards all below.
  bool closed_ = false;
  bool half_gone_ = false;
  WaitQueue queue_{mutex_};
  std::optional<T> value_;
};

template <bool kReceiver>
struct OneshotDropper {
  template <typename T>
  void operator()(OneshotState<T>* state) const {
    state->Leave(kReceiver);
  }
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_ONESHOT_STATE_H_
