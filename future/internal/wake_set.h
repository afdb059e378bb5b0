// WakeSet: a waker for each of any number of children, and a line of those that
// have been woken, so that their parent polls no others.
//
// Threads: only the parent's poll uses it. The wakers obey the usual contract.

#ifndef POLLEN_FUTURE_INTERNAL_WAKE_SET_H_
#define POLLEN_FUTURE_INTERNAL_WAKE_SET_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <utility>

#include "pollen/future/context.h"
#include "pollen/future/waker.h"

namespace pollen::internal {

class WakeSet {
 public:
  // Makes room for child number `index`, at most one past the highest so far,
  // and puts it in line. A number may be reused.
  void Start(size_t index);

  // Calls `poll(index, child_context)` for the children in line, oldest first,
  // until it returns true, which this then returns. If the budget runs out, the
  // rest keep their places.
  template <typename PollChild>
  bool Advance(Context& cx, PollChild poll) {
    if (hub_ == nullptr) return false;
    Gather(cx.waker());
    const Child* const last = due_.last;
    for (Child* child = nullptr; child != last && !cx.ShouldYield();) {
      child = &due_.Pop();
      child->LeaveLine();
      Context child_cx(child, cx, /*defers_wake=*/true);
      if (poll(child->index, child_cx)) return true;
      if (child_cx.woke_itself_ && child->JoinLine()) due_.Push(*child);
      cx.Spend();
    }
    if (due_.last != nullptr) cx.WakeSelf();
    return false;
  }

 private:
  class Hub;

  struct Child final : Wakeable {
    Child(Hub& hub, size_t index) : hub(hub), index(index) {}

    void Retain() noexcept override;
    void Release() noexcept override;
    void Wake() noexcept override;

    // These pair with each other: a wake that finds the child in line is seen
    // by the poll that follows. JoinLine returns whether to push it.
    bool JoinLine() {
      return !in_line.exchange(true, std::memory_order_acq_rel);
    }
    void LeaveLine() { in_line.exchange(false, std::memory_order_acq_rel); }

    Hub& hub;
    const size_t index;
    Child* next = nullptr;
    std::atomic<bool> in_line = true;
  };

  struct Line {
    void Push(Child& child) { Append({&child, &child}); }
    void Append(Line other) {
      if (other.last == nullptr) return;
      (last == nullptr ? first : last->next) = other.first;
      last = other.last;
    }
    Child& Pop() {
      if (first == last) last = nullptr;
      return *std::exchange(first, first->next);
    }

    Child* first = nullptr;
    Child* last = nullptr;  // Null if empty.
  };

  struct HubCloser {
    void operator()(Hub* hub) const;
  };

  // Moves those woken since the last call to due_, and says whom to tell next.
  void Gather(const Waker& parent);

  std::unique_ptr<Hub, HubCloser> hub_;
  Line due_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_WAKE_SET_H_
