// Branches<Fs...>: a fixed set of futures that share their task's waker. Join
// and Select are built on it.

#ifndef POLLEN_FUTURE_INTERNAL_BRANCHES_H_
#define POLLEN_FUTURE_INTERNAL_BRANCHES_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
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

  // These poll the futures that are left. One that finishes is destroyed, and
  // `decides(index, value)` says whether that settles the matter. They return
  // true if it does, or if none is left; then, or on a throw, all are
  // destroyed.

  // In argument order, each with a budget of its own.
  template <typename Decides>
  bool Race(Context& cx, Decides decides, size_t pass_over) {
    return Guarded([&] {
      BudgetSplit split(cx);
      return Any([&](auto index) {
        split.Next(/*withheld=*/index < pass_over);
        return AdvanceOne(index, cx, decides);
      });
    });
  }

  // On one budget. When that runs out, the next poll starts with the next.
  template <typename Decides>
  bool Share(Context& cx, Decides decides) {
    return Guarded([&] {
      bool over = false;
      const size_t first = std::exchange(first_, 0);
      for (const bool wrapped : {false, true}) {
        const bool stopped = Any([&](auto index) {
          if ((index < first) != wrapped) return false;
          if (cx.ShouldYield()) {
            first_ = index;
            return true;
          }
          return over = AdvanceOne(index, cx, decides);
        });
        if (stopped) break;
      }
      return over;
    });
  }

  void WithdrawAll() {
    Any([this](auto index) {
      if (auto& future = std::get<index()>(futures_)) Withdraw(*future);
      return false;
    });
  }

  bool may_dangle() const {
    return std::apply(
        [](const auto&... future) {
          return ((future.has_value() && MayDangle(*future)) || ...);
        },
        futures_);
  }

 private:
  // Calls `fn` with each index, as a constant, until it returns true.
  template <typename Fn>
  static bool Any(Fn fn) {
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      return (fn(std::integral_constant<size_t, kIndex>()) || ...);
    }(std::index_sequence_for<Fs...>());
  }

  template <typename Fn>
  bool Guarded(Fn advance) {
    if (left_ == 0) PolledAfterReady("A Join or Select");
    absl::Cleanup destroy_all = [this] {
      left_ = 0;
      std::apply([](auto&... future) { (future.reset(), ...); }, futures_);
    };
    if (advance()) return true;
    std::move(destroy_all).Cancel();
    return false;
  }

  template <typename Index, typename Decides>
  bool AdvanceOne(Index index, Context& cx, Decides& decides) {
    auto& future = std::get<Index::value>(futures_);
    if (!future.has_value()) return false;
    auto value = PollValue(*future, cx);
    if (value.is_pending()) return false;
    future.reset();
    return decides(index, *std::move(value)) || --left_ == 0;
  }

  std::tuple<std::optional<Fs>...> futures_;
  uint32_t left_ = sizeof...(Fs);
  uint32_t first_ = 0;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_BRANCHES_H_
