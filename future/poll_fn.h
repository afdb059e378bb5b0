// PollFn(fn): a future made from a function `Poll<T>(Context&)`.
//
// The future owns `fn`, and dropping it destroys `fn`.

#ifndef POLLEN_FUTURE_POLL_FN_H_
#define POLLEN_FUTURE_POLL_FN_H_

#include <concepts>
#include <type_traits>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/misuse.h"

namespace pollen {

template <std::invocable<Context&> Fn>
class [[nodiscard]] PollFnFuture {
 public:
  using Output = std::remove_reference_t<
      decltype(*std::declval<std::invoke_result_t<Fn&, Context&>>())>;

  explicit PollFnFuture(Fn fn) : fn_(std::move(fn)) {}

  Poll<Output> poll(Context& cx) {
    if (finished_) internal::PolledAfterReady("PollFn");
    Poll<Output> result = fn_(cx);
    finished_ = result.is_ready();
    return result;
  }

 private:
  Fn fn_;
  bool finished_ = false;
};

template <std::invocable<Context&> Fn>
PollFnFuture<Fn> PollFn(Fn fn) {
  return PollFnFuture<Fn>(std::move(fn));
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_POLL_FN_H_
