// BudgetSplit: keeps one branch of a combinator from starving the next (R7).
//
// While it lives, each branch starts with the budget that the combinator was
// given. The task is charged for the branch that spent most.

#ifndef POLLEN_FUTURE_INTERNAL_BUDGET_SPLIT_H_
#define POLLEN_FUTURE_INTERNAL_BUDGET_SPLIT_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "pollen/future/context.h"

namespace pollen::internal {

class BudgetSplit {
 public:
  explicit BudgetSplit(Context& cx)
      : budget_(*cx.budget_), whole_(budget_), lowest_(budget_) {}
  BudgetSplit(const BudgetSplit&) = delete;
  BudgetSplit& operator=(const BudgetSplit&) = delete;
  ~BudgetSplit() { budget_ = Lowest(); }

  // Call before polling each branch. With its budget `withheld`, a socket or
  // channel answers Pending even if it is ready, and the task is polled again.
  void Next(bool withheld = false) {
    lowest_ = Lowest();
    withheld_ = withheld;
    budget_ = withheld ? Context::kWithheld : whole_;
  }

  // A loop around a Select would never reach the branches behind one that is
  // always ready. So each Select counts itself here, once, and now and then is
  // told to withhold the budget from so many of its first branches.
  static size_t BranchesToPassOver(Context& cx, size_t branches) {
    if (cx.selects_ == nullptr || branches < 2 ||
        ++*cx.selects_ % kPeriod != 0) {
      return 0;
    }
    // Steps of the golden ratio, which unlike a rotation cannot fall into step
    // with the other Selects in the loop.
    const uint32_t turn = *cx.selects_ / kPeriod;
    const uint64_t fraction = turn * uint32_t{0x9E3779B9};
    return 1 + (fraction * (branches - 1) >> 32);
  }

 private:
  // Prime, so that each of several Selects in one loop gets its turn.
  static constexpr int kPeriod = 127;

  int64_t Lowest() const {
    return withheld_ ? lowest_ : std::min(lowest_, budget_);
  }

  int64_t& budget_;
  const int64_t whole_;
  int64_t lowest_;
  bool withheld_ = false;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_BUDGET_SPLIT_H_
