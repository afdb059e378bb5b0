// Branches<Fs...>: a fixed set of futures that share their task's waker. Join
// and Select are built on it.

#ifndef POLLEN_FUTURE_INTERNAL_BRANCHES_H_
#define POLLEN_FUTURE_INTERNAL_BRANCHES_H_

#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/budget_split.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/value.h"

namespace pollen::internal {

template <Future... Fs>
class Branches {
 public:
  explicit Branches(Fs&&... futures)
      : futures_(std::optional<Fs>(std::in_place, std::move(futures))...) {}

  // Polls those that are left, in order. One that finishes is destroyed, and
  // `decides(index, value)` says whether that settles the matter. Returns true
  // if it does, or if none is left; then, or on a throw, all are destroyed.
  template <typename Decides>
  bool Advance(Context& cx, Decides decides, size_t pass_over = 0) {
    if (left_ == 0) PolledAfterReady("A Join or Select");
    if (cx.ShouldYield()) return false;
    absl::Cleanup destroy_all = [this] {
      left_ = 0;
      std::apply([](auto&... future) { (future.reset(), ...); }, futures_);
    };
    if (AdvanceEach(cx, decides, pass_over, std::index_sequence_for<Fs...>())) {
      return true;
    }
    std::move(destroy_all).Cancel();
    return false;
  }

  bool may_dangle() const {
    return std::apply(
        [](const auto&... future) {
          return ((future.has_value() && MayDangle(*future)) || ...);
        },
        futures_);
  }

 private:
  template <typename Decides, size_t... kIndex>
  bool AdvanceEach(Context& cx, Decides& decides, size_t pass_over,
                   std::index_sequence<kIndex...> /*indices*/) {
    BudgetSplit split(cx);
    return ((split.Next(kIndex < pass_over), AdvanceOne<kIndex>(cx, decides)) ||
            ...);
  }

  template <size_t kIndex, typename Decides>
  bool AdvanceOne(Context& cx, Decides& decides) {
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
  size_t left_ = sizeof...(Fs);
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_BRANCHES_H_
