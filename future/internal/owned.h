// How a combinator or a runtime takes a future: by value, so that it can
// destroy it. Only a future that is safe to leave half-polled, a JoinHandle,
// may be lent instead; it says so with `static constexpr bool kLendable`.

#ifndef POLLEN_FUTURE_INTERNAL_OWNED_H_
#define POLLEN_FUTURE_INTERNAL_OWNED_H_

#include <type_traits>
#include <utility>

#include "pollen/future/future.h"

namespace pollen::internal {

// A forwarding reference to a future.
template <typename F>
concept FutureArgument = Future<std::remove_cvref_t<F>>;

template <Future F>
class Lent {
 public:
  using Output = OutputOf<F>;

  explicit Lent(F& future) : future_(&future) {}
  Poll<Output> poll(Context& cx) { return future_->poll(cx); }

 private:
  F* future_;
};

// An rvalue passes through, for the caller to move once.
template <FutureArgument F>
decltype(auto) Own(F&& future) {
  using Plain = std::remove_cvref_t<F>;
  if constexpr (std::is_same_v<F, Plain>) {
    return std::forward<F>(future);
  } else if constexpr (std::is_lvalue_reference_v<F> &&
                       requires { Plain::kLendable; }) {
    return Lent<Plain>(future);
  } else {
    static_assert(std::is_constructible_v<Plain, F>,
                  "this call takes ownership of the future: use std::move");
    return Plain(std::forward<F>(future));
  }
}

template <FutureArgument F>
using Owned = std::remove_reference_t<decltype(Own(std::declval<F>()))>;

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_OWNED_H_
