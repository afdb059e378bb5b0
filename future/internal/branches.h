// Branches<Fs...>: a fixed set of futures that share their task's waker. Join
// and Select are built on it.

#ifndef POLLEN_FUTURE_INTERNAL_BRANCHES_H_
#define POLLEN_FUTURE_INTERNAL_BRANCHES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/budget_split.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/value.h"

namespace pollen::internal {

template <Future... Fs>
class Branches {
 public:
  POLLEN_INLINE explicit Branches(Fs&&... futures)
      : futures_(std::move(futures)...) {}

  // These poll the futures that are left. One that finishes is destroyed, and
  // `decides(index, value)` says whether that settles the matter. They return
  // true if it does, or if none is left; then, or on a throw, all are
  // destroyed.

  // In argument order, each with a budget of its own.
  template <typename Decides>
  POLLEN_INLINE bool Race(Context& cx, Decides decides, size_t pass_over) {
    Ending ending(*this);
    BudgetSplit split(cx);
    return ending.If(RaceFrom<0>(cx, decides, pass_over, split));
  }

  // On one budget. When that runs out, the next poll starts with the next.
  template <typename Decides>
  POLLEN_INLINE bool Share(Context& cx, Decides decides) {
    Ending ending(*this);
    size_t begin = std::exchange(first_, 0);
    size_t end = sizeof...(Fs);
    Step step = Step::kGoOn;
    for (; end > 0 && step == Step::kGoOn; end = std::exchange(begin, 0)) {
      step = ShareFrom<0>(cx, decides, begin, end);
    }
    return ending.If(step == Step::kOver);
  }

  void WithdrawAll() {
    std::apply(
        [](auto&... future) { ((future ? Withdraw(*future) : void()), ...); },
        futures_);
  }

  bool may_dangle() const {
    return std::apply(
        [](const auto&... future) {
          return ((future.has_value() && MayDangle(*future)) || ...);
        },
        futures_);
  }

 private:
  enum class Step : uint8_t { kGoOn, kYield, kOver };

  // Destroys every future, unless told that it is not over.
  class Ending {
   public:
    POLLEN_INLINE explicit Ending(Branches& branches) : branches_(branches) {
      if (branches.left_ == 0) PolledAfterReady("A Join or Select");
    }
    POLLEN_INLINE ~Ending() {
      if (over_) branches_.DestroyAll(std::index_sequence_for<Fs...>());
    }
    bool If(bool over) { return over_ = over; }

   private:
    Branches& branches_;
    bool over_ = true;
  };

  template <size_t... kIndex>
  POLLEN_INLINE void DestroyAll(std::index_sequence<kIndex...> /*all*/) {
    left_ = 0;
    (std::get<kIndex>(futures_).reset(), ...);
  }

  template <size_t kIndex, typename Decides>
  POLLEN_INLINE bool RaceFrom(Context& cx, Decides& decides, size_t pass_over,
                              BudgetSplit& split) {
    if constexpr (kIndex == sizeof...(Fs)) {
      return false;
    } else {
      split.Next(/*withheld=*/kIndex < pass_over);
      return Advance<kIndex>(cx, decides) ||
             RaceFrom<kIndex + 1>(cx, decides, pass_over, split);
    }
  }

  // Polls those from `begin` up to `end`.
  template <size_t kIndex, typename Decides>
  POLLEN_INLINE Step ShareFrom(Context& cx, Decides& decides, size_t begin,
                               size_t end) {
    if constexpr (kIndex == sizeof...(Fs)) {
      return Step::kGoOn;
    } else {
      if (begin <= kIndex && kIndex < end) {
        if (cx.ShouldYield()) {
          first_ = kIndex;
          return Step::kYield;
        }
        if (Advance<kIndex>(cx, decides)) return Step::kOver;
      }
      return ShareFrom<kIndex + 1>(cx, decides, begin, end);
    }
  }

  template <size_t kIndex, typename Decides>
  POLLEN_INLINE bool Advance(Context& cx, Decides& decides) {
    auto& future = std::get<kIndex>(futures_);
    if (!future.has_value()) return false;
    auto value = PollValue(*future, cx);
    if (value.is_pending()) return false;
    future.reset();
    return decides(std::integral_constant<size_t, kIndex>(),
                   *std::move(value)) ||
           --left_ == 0;
  }

  std::tuple<std::optional<Fs>...> futures_;
  uint32_t left_ = sizeof...(Fs);
  uint32_t first_ = 0;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_BRANCHES_H_
