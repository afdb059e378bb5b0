// What the ends of a broadcast point to. Thread-safe.
//
// Messages are numbered, and a receiver is only its next number: its `cursor`,
// which the mutex guards too. A message is kept until every receiver has read
// it, or until newer ones push it out.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_BROADCAST_STATE_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_BROADCAST_STATE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "pollen/future/future.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/sync/internal/audience.h"
#include "pollen/future/sync/internal/ring.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen {

template <typename T>
struct Delivery {
  T value;
  uint64_t missed;  // Messages lost to lag just before this one.
};

namespace internal {

template <typename T>
class BroadcastState : public Audience,
                       public std::enable_shared_from_this<BroadcastState<T>> {
 public:
  explicit BroadcastState(size_t capacity) : capacity_(capacity) {}

  // Returns the number of receivers.
  size_t Send(T& value) {
    std::optional<T> oldest;  // Destroyed unlocked.
    Section held(mutex_);
    if (receivers_ == 0) return 0;
    if (slots_.size() == capacity_) oldest.emplace(Pop());
    slots_.Push({std::move(value), receivers_});
    news_.CallAll(held);
    return receivers_;
  }

  POLLEN_INLINE Poll<std::optional<Delivery<T>>> PollRecv(Context& cx,
                                                          Waiter& waiter,
                                                          uint64_t& cursor) {
    Section held(mutex_);
    if (news_.PollCondition(held, cx, waiter, cursor < end() || closed_)
            .is_pending()) {
      return Pending();
    }
    return Ready(Read(cursor));
  }

  std::optional<Delivery<T>> TryRecv(uint64_t& cursor) {
    const Section held(mutex_);
    return Read(cursor);
  }

  // Returns the cursor of a new receiver: that of `like`, or with null the end.
  uint64_t Subscribe(const uint64_t* like) {
    const Section held(mutex_);
    const uint64_t cursor = like == nullptr ? end() : *like;
    ++receivers_;
    for (size_t i = IndexOf(cursor); i < slots_.size(); ++i) ++slots_[i].unread;
    return cursor;
  }

  void Unsubscribe(const uint64_t& cursor) {
    std::vector<T> unwanted;  // Destroyed unlocked.
    Section held(mutex_);
    RemoveReceiver(held);
    for (size_t i = IndexOf(cursor); i < slots_.size(); ++i) --slots_[i].unread;
    while (!slots_.empty() && slots_.front().unread == 0) {
      unwanted.push_back(Pop());
    }
  }

  bool is_drained(const uint64_t& cursor) {
    const Section held(mutex_);
    return closed_ && cursor == end();
  }

 private:
  struct Slot {
    T value;
    size_t unread;  // Never more than the next slot's.
  };

  uint64_t end() const { return first_ + slots_.size(); }
  size_t IndexOf(uint64_t cursor) const {
    return std::max(cursor, first_) - first_;
  }

  T Pop() noexcept {
    T value = std::move(slots_.front().value);
    slots_.Pop();
    ++first_;
    return value;
  }

  // A copy that throws changes nothing.
  POLLEN_INLINE std::optional<Delivery<T>> Read(uint64_t& cursor) {
    if (cursor == end()) return std::nullopt;
    const uint64_t number = std::max(cursor, first_);
    Slot& slot = slots_[number - first_];
    const bool last = slot.unread == 1;
    std::optional<Delivery<T>> delivery =
        Delivery<T>{last ? Pop() : T(slot.value), number - cursor};
    if (!last) --slot.unread;
    cursor = number + 1;
    return delivery;
  }

  const size_t capacity_;
  // The mutex guards these.
  uint64_t first_ = 0;  // The number of the oldest slot.
  Ring<Slot> slots_;
};

}  // namespace internal
}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_BROADCAST_STATE_H_
