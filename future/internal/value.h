// Lets generic code treat a void result as a value: std::monostate.

#ifndef POLLEN_FUTURE_INTERNAL_VALUE_H_
#define POLLEN_FUTURE_INTERNAL_VALUE_H_

#include <type_traits>
#include <utility>
#include <variant>

#include "pollen/future/future.h"
#include "pollen/future/internal/inline.h"

namespace pollen::internal {

template <typename T>
using Storable = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

template <typename F>
using ValueOf = Storable<OutputOf<F>>;

template <Future F>
POLLEN_INLINE Poll<ValueOf<F>> PollValue(F& future, Context& cx) {
  if constexpr (std::is_void_v<OutputOf<F>>) {
    if (future.poll(cx).is_pending()) return Pending();
    return Ready(std::monostate());
  } else {
    return future.poll(cx);
  }
}

// Ready(make()), for a function that may return void.
template <typename T, typename Fn>
Poll<T> ReadyFrom(Fn&& make) {
  if constexpr (std::is_void_v<T>) {
    std::forward<Fn>(make)();
    return Ready();
  } else {
    return Poll<T>(std::in_place, std::forward<Fn>(make)());
  }
}

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_VALUE_H_
