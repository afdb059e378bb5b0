// What the ends of a watch point to. Thread-safe.
//
// A receiver is only the version that it has `seen`, which the mutex guards
// too.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_WATCH_STATE_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_WATCH_STATE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "pollen/future/future.h"
#include "pollen/future/sync/internal/audience.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen::internal {

template <typename T>
class WatchState : public Audience,
                   public std::enable_shared_from_this<WatchState<T>> {
 public:
  explicit WatchState(T value) : value_(std::move(value)) {}

  // `change` returns whether it changed the value. If it throws, it may have.
  template <typename Fn>
  void Modify(Fn change) {
    Section held(mutex_);
    bool changed = true;
    const absl::Cleanup announce = [&] {
      if (!changed) return;
      ++version_;
      news_.CallAll(held);
    };
    changed = change(value_);
  }

  template <typename Fn>
  auto Read(Fn&& read, uint64_t* seen) {
    const Section held(mutex_);
    if (seen != nullptr) *seen = version_;
    return read(std::as_const(value_));
  }
  T Get(uint64_t* seen) { return Read(std::identity(), seen); }

  void MarkChanged(uint64_t& seen) {
    Section held(mutex_);
    seen = version_ - 1;
    news_.CallAll(held);
  }

  // Gives the first value that `wanted` accepts, or nullopt if none can come.
  // It is told whether the value is one that has not been seen.
  template <typename Wanted>
  Poll<std::optional<T>> PollValue(Context& cx, Waiter& waiter, uint64_t& seen,
                                   Wanted&& wanted) {
    Section held(mutex_);
    const bool found = wanted(std::as_const(value_), seen != version_);
    if (news_.PollCondition(held, cx, waiter, found || closed_).is_pending()) {
      return Pending();
    }
    Poll<std::optional<T>> answer(std::in_place);
    if (found) {
      answer->emplace(value_);
      seen = version_;
    }
    return answer;
  }

  // Returns what a new receiver has seen: the same as `like`, or with null all.
  uint64_t Subscribe(const uint64_t* like) {
    const Section held(mutex_);
    ++receivers_;
    return like == nullptr ? version_ : *like;
  }

  void Unsubscribe(const uint64_t& /*seen*/) {
    Section held(mutex_);
    RemoveReceiver(held);
  }

  bool is_closed() {
    const Section held(mutex_);
    return closed_;
  }
  bool has_changed(const uint64_t& seen) {
    const Section held(mutex_);
    return seen != version_;
  }

 private:
  // The mutex guards these.
  uint64_t version_ = 0;

  T value_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_WATCH_STATE_H_
