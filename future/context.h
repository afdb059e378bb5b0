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

class Context {
 public:
  // What an executor grants a task for one poll.
  static constexpr int64_t kTaskBudget = 128;

  // With the defaults, a context for polling by hand outside a runtime.
  explicit Context(const Waker& waker, Driver* driver = nullptr,
                   int64_t budget = std::numeric_limits<int64_t>::max())
      : waker_(waker), driver_(driver), own_budget_(budget) {}
  explicit Context(Waker&&, Driver* = nullptr, int64_t = 0) = delete;

  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const Waker& waker() const { return waker_; }

  // Null outside a runtime.
  Driver* driver() const { return driver_; }

  // A context with another waker and this one's budget and services.
  Context WithWaker(const Waker& waker) { return Context(waker, *this); }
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
    waker_.Wake();
    return true;
  }
  void Spend(int units = 1) { *budget_ -= units; }

 private:
  Context(const Waker& waker, Context& parent)
      : waker_(waker), driver_(parent.driver_), budget_(parent.budget_) {}

  const Waker& waker_;
  Driver* const driver_;
  int64_t own_budget_ = 0;
  int64_t* const budget_ = &own_budget_;
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_CONTEXT_H_
