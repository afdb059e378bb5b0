// WakeSet: a waker for each of any number of children, and a line of those that
// have been woken, so that their parent polls no others.
//
// Threads: only the parent's poll calls its methods, and the children's wakers
// obey the usual contract. Lifetime: they hold references to it, so a subclass
// must keep the children's memory until it is deleted.

#ifndef POLLEN_FUTURE_INTERNAL_WAKE_SET_H_
#define POLLEN_FUTURE_INTERNAL_WAKE_SET_H_

#include <atomic>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "pollen/future/context.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/waker.h"

namespace pollen::internal {

class WakeSet : public CountedWakeable, public Pooled {
 public:
  class Child : public Wakeable {
   public:
    explicit Child(WakeSet& set) : set_(set) {}

   private:
    friend class WakeSet;

    void Retain() noexcept final { set_.Retain(); }
    void Release() noexcept final { set_.Release(); }
    void Wake() noexcept final;

    // These pair with each other: a wake that finds the child in line is seen
    // by the poll that follows. JoinLine returns whether to push it.
    bool JoinLine() {
      return !in_line_.exchange(true, std::memory_order_acq_rel);
    }
    void LeaveLine() { in_line_.exchange(false, std::memory_order_acq_rel); }

    WakeSet& set_;
    Child* next_ = nullptr;
    std::atomic<bool> in_line_ = true;
  };

  // These put a child in line: one that is new, or one that has been polled.
  void Start(Child& child) { due_.Push(child); }
  void Restart(Child& child) {
    if (child.JoinLine()) due_.Push(child);
  }

  // Calls `poll(child, its_context)` for the children in line, oldest first,
  // until it returns true, which this then returns. If the budget runs out, the
  // rest keep their places.
  template <typename PollChild>
  bool Advance(Context& cx, PollChild poll) {
    Gather(cx.waker());
    const Child* const last = due_.last;
    for (Child* child = nullptr; child != last && !cx.ShouldYield();) {
      child = &due_.Pop();
      child->LeaveLine();
      Context child_cx(child, cx, /*defers_wake=*/true);
      if (poll(*child, child_cx)) return true;
      if (child_cx.woke_itself_) Restart(*child);
      cx.Spend();
    }
    if (due_.last != nullptr) cx.WakeSelf();
    return false;
  }

  // Ends the parent's reference. Later wakes do nothing.
  void Close();

 private:
  struct Line {
    void Push(Child& child) { Append({&child, &child}); }
    void Append(Line other) {
      if (other.last == nullptr) return;
      (last == nullptr ? first : last->next_) = other.first;
      last = other.last;
    }
    Child& Pop() {
      if (first == last) last = nullptr;
      return *std::exchange(first, first->next_);
    }

    Child* first = nullptr;
    Child* last = nullptr;  // Null if empty.
  };

  void Wake() noexcept final { TakeParent(Line()).Wake(); }

  // The parent is woken once for each Gather, which moves woken_ to due_.
  Waker TakeParent(Line woken);
  void Gather(const Waker& parent);

  Line due_;
  Mutex mutex_;
  Line woken_ ABSL_GUARDED_BY(mutex_);
  Waker parent_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_WAKE_SET_H_
