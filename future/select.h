// Select: waits for the first of several futures, and cancels the others.
//
//   std::variant<std::monostate, std::optional<Job>> first =
//       co_await Select(stop.Cancelled(), jobs.Recv());
//
//   bool go_on = co_await Select(
//       On(stop.Cancelled(), [] { return false; }),
//       On(jobs.Recv(), [](const auto& job) { return Run(job); }));
//
// The first form gives a variant by position, with std::monostate for void. The
// second calls the winner's handler, and awaits the result if that is a future.
// The handlers must give a common type.
//
// It polls in argument order and stops at the first that is ready. So that a
// loop cannot starve the later branches, one in 127 of a task's Selects lets a
// later ready branch go first. A branch that is just a token, Sleep, JoinHandle
// or oneshot is never passed over, nor is one that ignores the budget.
//
// It owns its futures, and destroys them all before it answers or calls a
// handler. A JoinHandle may be passed by reference, and its task then runs on.
// If dropped: the same as dropping the futures, or the handler's future.

#ifndef POLLEN_FUTURE_SELECT_H_
#define POLLEN_FUTURE_SELECT_H_

#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/branches.h"
#include "pollen/future/internal/budget_split.h"
#include "pollen/future/internal/handler.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/internal/owned.h"
#include "pollen/future/internal/value.h"

namespace pollen {

template <Future... Fs>
class [[nodiscard]] SelectFuture {
 public:
  using Output = std::variant<internal::ValueOf<Fs>...>;

  POLLEN_INLINE explicit SelectFuture(Fs&&... futures)
      : branches_(std::move(futures)...) {}

  POLLEN_INLINE Poll<Output> poll(Context& cx) {
    using internal::BudgetSplit;
    if (cx.ShouldYield()) return Pending();  // That is not its first poll.

    const size_t pass_over =
        std::exchange(polled_, true)
            ? 0
            : BudgetSplit::BranchesToPassOver(cx, sizeof...(Fs));
    std::optional<Output> winner;
    const auto win = [&winner](auto index, auto&& value) {
      winner.emplace(std::in_place_index<index()>,
                     std::forward<decltype(value)>(value));
      return true;
    };
    if (!branches_.Race(cx, win, pass_over)) return Pending();
    return Ready(*std::move(winner));
  }

  void withdraw() { branches_.WithdrawAll(); }
  bool may_dangle() const { return branches_.may_dangle(); }

 private:
  internal::Branches<Fs...> branches_;
  bool polled_ = false;
};

template <internal::FutureArgument... Fs>
  requires(sizeof...(Fs) > 0)
POLLEN_INLINE SelectFuture<internal::Owned<Fs>...> Select(Fs&&... futures) {
  return SelectFuture<internal::Owned<Fs>...>(
      internal::Own(std::forward<Fs>(futures))...);
}

// A future and its handler, as On makes them.
template <Future F, typename Fn>
struct [[nodiscard]] Case {
  using Result = internal::Handled<Fn, internal::ValueOf<F>>;

  F future;
  Fn handler;
};

template <internal::FutureArgument F,
          internal::Handler<internal::ValueOf<F>> Fn>
Case<internal::Owned<F>, Fn> On(F&& future, Fn handler) {
  return {internal::Own(std::forward<F>(future)), std::move(handler)};
}

template <typename... Cases>
class [[nodiscard]] SelectCasesFuture {
 public:
  using Output = std::common_type_t<typename Cases::Result...>;

  explicit SelectCasesFuture(Cases... cases)
      : handlers_(std::move(cases.handler)...),
        select_(std::move(cases.future)...) {}

  Poll<Output> poll(Context& cx) {
    if (handling_.has_value()) return handling_->poll(cx);
    Poll<Winner> winner = select_.poll(cx);
    if (winner.is_pending()) return Pending();
    return Dispatch<0>(cx, *winner);
  }

  void withdraw() {
    select_.withdraw();
    if (handling_.has_value()) handling_->withdraw();
  }
  bool may_dangle() const { return select_.may_dangle(); }

 private:
  using Race = SelectFuture<decltype(Cases::future)...>;
  using Winner = OutputOf<Race>;

  template <size_t kIndex>
  Poll<Output> Dispatch(Context& cx, Winner& winner) {
    if constexpr (kIndex + 1 < sizeof...(Cases)) {
      if (winner.index() != kIndex) return Dispatch<kIndex + 1>(cx, winner);
    }
    return Run(cx, std::get<kIndex>(handlers_),
               std::get<kIndex>(std::move(winner)));
  }

  template <typename Fn, typename Value>
  Poll<Output> Run([[maybe_unused]] Context& cx, Fn& handler, Value value) {
    if constexpr (internal::AsyncHandler<Fn, Value>) {
      handling_ = internal::HandleAsync<Output>(handler, std::move(value));
      return handling_->poll(cx);
    } else {
      return internal::ReadyFrom<Output>(
          [&] { return internal::Handle(handler, std::move(value)); });
    }
  }

  std::tuple<decltype(Cases::handler)...> handlers_;
  Race select_;
  std::optional<Async<Output>> handling_;
};

template <typename... Fs, typename... Fns>
  requires(sizeof...(Fs) > 0) &&
          internal::HaveCommonResult<typename Case<Fs, Fns>::Result...>
SelectCasesFuture<Case<Fs, Fns>...> Select(Case<Fs, Fns>... cases) {
  return SelectCasesFuture<Case<Fs, Fns>...>(std::move(cases)...);
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_SELECT_H_
