// Context: what a future is handed for the length of one poll.
//
// It lends the waker, the task's fairness budget and the runtime's services.
// Lifetime: never keep a Context, or a reference to its waker, past the poll;
// copy the waker. Threads: only the polling thread may use it.

#ifndef POLLEN_FUTURE_CONTEXT_H_
#define POLLEN_FUTURE_CONTEXT_H_

#include <cstdint>
#include <limits>

#include "pollen/future/waker.h"

namespace pollen {

// The timers and sockets of the polling thread. Opaque at this layer.
class Driver;
class Task;

namespace internal {
class BudgetSplit;
class WakeSet;
}  // namespace internal

class Context {
 public:
  // For polling by hand outside a runtime. Its budget never runs out.
  explicit Context(const Waker& waker) : waker_(Waker::Adopt(waker.target())) {}
  explicit Context(Waker&&) = delete;

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context() {}  // Does not release waker_, which is borrowed.

  const Waker& waker() const { return waker_; }

  // Asks for another poll at once: `waker().Wake()`, but faster.
  void WakeSelf() {
    woke_itself_ = true;
    if (!defers_wake_) waker_.Wake();
  }

  // Null outside a runtime.
  Driver* driver() const { return driver_; }

  // A context with another waker and this one's budget and services.
  Context WithWaker(const Waker& waker) {
    return Context(waker.target(), *this, /*defers_wake=*/false);
  }
  Context WithWaker(Waker&&) = delete;

  // A leaf that could be ready for ever stays fair like this:
  //
  //   if (cx.ShouldYield()) return Pending();
  //   ... and, only when about to return Ready:
  //   cx.Spend();
  //
  // When the budget is spent, ShouldYield wakes the task and returns true.
  [[nodiscard]] bool ShouldYield() {
    if (*budget_ > 0) [[likely]] {
      return false;
    }
    WakeSelf();
    return true;
  }

  // The same for an event that comes once, such as a deadline. It starves
  // nothing by winning a Select, which therefore never passes it over.
  [[nodiscard]] bool ShouldYieldOneOff() {
    return *budget_ != kWithheld && ShouldYield();
  }

  void Spend(int units = 1) { *budget_ -= units; }

 private:
  friend class Task;
  friend class internal::BudgetSplit;
  friend class internal::WakeSet;

  static constexpr int64_t kTaskBudget = 128;
  static constexpr int64_t kWithheld = std::numeric_limits<int32_t>::min();

  Context(Wakeable& task, Driver& driver, uint16_t& selects)
      : waker_(Waker::Adopt(&task)),
        driver_(&driver),
        own_budget_(kTaskBudget),
        selects_(&selects),
        defers_wake_(true) {}

  Context(Wakeable* target, Context& parent, bool defers_wake)
      : waker_(Waker::Adopt(target)),
        driver_(parent.driver_),
        budget_(parent.budget_),
        selects_(parent.selects_),
        defers_wake_(defers_wake) {}

  union {
    const Waker waker_;
  };
  Driver* const driver_ = nullptr;
  int64_t own_budget_ = std::numeric_limits<int64_t>::max();
  int64_t* const budget_ = &own_budget_;
  uint16_t* const selects_ = nullptr;  // How many the task has run.
  const bool defers_wake_ = false;  // Its maker reads woke_itself_ afterwards.
  bool woke_itself_ = false;
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_CONTEXT_H_
