// Calling a user's function that may be plain or may return a future.

#ifndef POLLEN_FUTURE_INTERNAL_HANDLER_H_
#define POLLEN_FUTURE_INTERNAL_HANDLER_H_

#include <concepts>
#include <type_traits>
#include <utility>
#include <variant>

#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/dangling.h"

namespace pollen::internal {

// The std::monostate that stands for void may be left out.
template <typename Fn, typename Value>
concept TakesNothing =
    std::same_as<Value, std::monostate> && std::invocable<Fn&>;

template <typename Fn, typename Value>
concept Handler = TakesNothing<Fn, Value> ||
                  requires(Fn& fn, Value value) { fn(std::move(value)); };

template <typename Value, Handler<Value> Fn>
auto Handle(Fn& fn, Value&& value) {
  if constexpr (TakesNothing<Fn, Value>) {
    return fn();
  } else {
    return fn(std::forward<Value>(value));
  }
}

template <typename Fn, typename Value>
using Returned = decltype(Handle(std::declval<Fn&>(), std::declval<Value>()));

template <typename Fn, typename Value>
concept AsyncHandler = Future<Returned<Fn, Value>>;

template <typename T>
struct Awaited {
  using Type = T;
};
template <Future F>
struct Awaited<F> {
  using Type = OutputOf<F>;
};

// What the function gives in the end, after any await.
template <typename Fn, typename Value>
using Handled = typename Awaited<Returned<Fn, Value>>::Type;

template <typename... Ts>
concept HaveCommonResult = requires {
  typename std::common_type_t<Ts...>;
} && (SafelyConverts<Ts, std::common_type_t<Ts...>> && ...);

// GCC mistakes a frame that refers to a local lambda for a type that other
// files could share.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

// The frame keeps the value alive, so `fn` may take a reference or a view. It
// does not call Handle, in which a converted argument would die too soon.
template <typename T, typename Fn, typename Value>
Async<T> HandleAsync(Fn& fn, Value value) {
  if constexpr (TakesNothing<Fn, Value>) {
    co_return co_await fn();
  } else {
    co_return co_await fn(std::move(value));
  }
}

#pragma GCC diagnostic pop

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_HANDLER_H_
