// Join and TryJoin: run a few futures at once, inside the calling task.
//
//   auto [user, orders] = co_await Join(FetchUser(id), FetchOrders(id));
//
// Join gives a Joined struct, with std::monostate for void. TryJoin takes
// futures of Status or StatusOr, and gives the first error as soon as it comes.
// Otherwise it gives a StatusOr of the values, or an OK Status if there are
// none. Every wake polls each future that is left; for many, use JoinAll. They
// never run in parallel; for that, Spawn them and join the handles.
//
// They own their futures, and destroy each as it finishes. An error or an
// exception destroys the others first. A JoinHandle may be passed by reference.
// If dropped: so are the futures, and the results that had come.

#ifndef POLLEN_FUTURE_JOIN_H_
#define POLLEN_FUTURE_JOIN_H_

#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/branches.h"
#include "pollen/future/internal/fallible.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/internal/join_rules.h"
#include "pollen/future/internal/owned.h"
#include "pollen/future/internal/value.h"
#include "pollen/future/joined.h"  // IWYU pragma: export

namespace pollen {

template <typename Rule, Future... Fs>
class [[nodiscard]] JoinFuture {
  // A Join of voids still gives its struct, so that it can be bound.
  using Values =
      std::conditional_t<std::is_same_v<Rule, internal::StopAtError> &&
                             (Rule::template kKeepsNothing<Fs> && ...),
                         void, Joined<typename Rule::template Kept<Fs>...>>;

 public:
  using Output = typename Rule::template Output<Values>;

  POLLEN_INLINE explicit JoinFuture(Fs&&... futures)
      : branches_(std::move(futures)...) {}

  POLLEN_INLINE Poll<Output> poll(Context& cx) {
    const auto keep = [this](auto index, auto&& result) {
      return rule_.Keep(std::forward<decltype(result)>(result),
                        std::get<index()>(kept_));
    };
    if (!branches_.Share(cx, keep)) return Pending();
    const absl::Cleanup drop_results = [this] {
      std::apply([](auto&... slot) { (slot.reset(), ...); }, kept_);
    };
    const auto collect = []([[maybe_unused]] auto&... slot) {
      if constexpr (!std::is_void_v<Values>) return Values{*std::move(slot)...};
    };
    return Ready(rule_.Finish([&] { return std::apply(collect, kept_); }));
  }

  void withdraw() { branches_.WithdrawAll(); }
  bool may_dangle() const { return branches_.may_dangle(); }

 private:
  [[no_unique_address]] Rule rule_;
  std::tuple<std::optional<typename Rule::template Kept<Fs>>...> kept_;
  internal::Branches<Fs...> branches_;
};

template <internal::FutureArgument... Fs>
  requires internal::OneToEight<Fs...>
auto Join(Fs&&... futures) {
  return JoinFuture<internal::KeepEverything, internal::Owned<Fs>...>(
      internal::Own(std::forward<Fs>(futures))...);
}

template <internal::FallibleFuture... Fs>
  requires internal::OneToEight<Fs...>
auto TryJoin(Fs&&... futures) {
  return JoinFuture<internal::StopAtError, internal::Owned<Fs>...>(
      internal::Own(std::forward<Fs>(futures))...);
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_JOIN_H_
