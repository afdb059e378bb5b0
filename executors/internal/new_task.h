// Turns the arguments of either form of Spawn into a task.

#ifndef POLLEN_EXECUTORS_INTERNAL_NEW_TASK_H_
#define POLLEN_EXECUTORS_INTERNAL_NEW_TASK_H_

#include <concepts>
#include <cstddef>
#include <functional>
#include <source_location>
#include <tuple>
#include <type_traits>
#include <utility>

#include "pollen/executors/internal/typed_task.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/misuse.h"

namespace pollen::internal {

// A parameter pack cannot be followed by a default source_location, so Spawn
// has this many optional parameters instead.
inline constexpr size_t kMaxArgumentsWithSite = 6;
struct None {};

template <typename Fn, typename... Args>
concept MakesFuture =
    std::invocable<Fn&, Args...> && Future<std::invoke_result_t<Fn&, Args...>>;

template <typename Fn, typename... Args>
using AsyncFor = Async<OutputOf<std::invoke_result_t<Fn&, Args...>>>;

// These frames own the function and its arguments. They call it directly, so
// that a conversion, such as a literal's to `const std::string&`, makes its
// temporary here; inside std::invoke it would die before the first poll.
template <typename Fn, typename... Args>
AsyncFor<Fn, Args...> Call(Fn fn, Args... args) {
  co_return co_await fn(std::move(args)...);
}

// A function with the method's own parameters, so that the conversions still
// happen in its caller. GCC 15 crashes on `.*` inside a co_await.
template <typename... Parameters>
struct MethodWith {
  template <typename Method, typename Object>
  static auto Call(Method method, Object& object, Parameters... parameters) {
    return std::invoke(method, object, std::forward<Parameters>(parameters)...);
  }
};

template <typename Result, typename Class, typename... Parameters>
MethodWith<Parameters...> ShapeOf(Result (Class::*)(Parameters...));
template <typename Result, typename Class, typename... Parameters>
MethodWith<Parameters...> ShapeOf(Result (Class::*)(Parameters...) const);
template <typename Result, typename Class, typename... Parameters>
MethodWith<Parameters...> ShapeOf(Result (Class::*)(Parameters...) &);
template <typename Result, typename Class, typename... Parameters>
MethodWith<Parameters...> ShapeOf(Result (Class::*)(Parameters...) const&);

template <typename Method, typename Class, typename Object, typename... Args>
AsyncFor<Method Class::*, Object&, Args...> Call(Method Class::* method,
                                                 Object object, Args... args) {
  using Shape = decltype(ShapeOf(method));
  co_return co_await Shape::Call(method, object, std::move(args)...);
}

template <typename First, typename... Args>
[[gnu::always_inline]] inline auto* NewTaskFrom(Executor* executor,
                                                std::source_location site,
                                                First&& first, Args&&... args) {
  using Plain = std::decay_t<First>;
  if constexpr (sizeof...(Args) == 0 && Future<Plain>) {
    static_assert(std::is_constructible_v<Plain, First>,
                  "Spawn takes ownership of the future: use std::move");
    if (MayDangle(first)) {
      Misuse(
          "Spawn(future) was given a coroutine that could outlive a temporary: "
          "it takes a const reference, an rvalue reference or a view, or is a "
          "const method or a lambda with captures. Use Spawn(fn, args...), "
          "which owns both; std::ref borrows on purpose.",
          site);
    }
    return new TaskFor<Plain>(Plain(std::forward<First>(first)), executor,
                              site);
  } else {
    static_assert(MakesFuture<Plain, std::decay_t<Args>...>,
                  "Spawn needs a future, or a function that returns one when "
                  "called with rvalues of these arguments. To pass a `T&`, "
                  "use std::ref");
    auto call =
        internal::Call(std::forward<First>(first), std::forward<Args>(args)...);
    return new TaskFor<decltype(call)>(std::move(call), executor, site);
  }
}

// Returns a task that has not been started. Trailing Nones are left out.
template <typename... Args>
auto* NewTask(Executor* executor, std::source_location site, Args&&... args) {
  constexpr size_t kGiven = (size_t{!std::is_same_v<Args, None>} + ...);
  const std::tuple<Args&&...> all(std::forward<Args>(args)...);
  return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
    return NewTaskFrom(
        executor, site,
        static_cast<std::tuple_element_t<kIndex, std::tuple<Args&&...>>>(
            std::get<kIndex>(all))...);
  }(std::make_index_sequence<kGiven>());
}

// Gives `Self` both forms of Spawn as methods, which call its Launch.
template <typename Self>
class SpawnMethods {
 public:
  template <typename First, typename A = None, typename B = None,
            typename C = None, typename D = None, typename E = None,
            typename F = None>
  auto Spawn(
      First&& first, A&& a = {}, B&& b = {}, C&& c = {}, D&& d = {}, E&& e = {},
      F&& f = {},
      std::source_location site = std::source_location::current()) const {
    return static_cast<const Self&>(*this).Launch(
        site, std::forward<First>(first), std::forward<A>(a),
        std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
        std::forward<E>(e), std::forward<F>(f));
  }

  template <typename Fn, typename... Args>
    requires(sizeof...(Args) > kMaxArgumentsWithSite)
  auto Spawn(Fn&& fn, Args&&... args) const {
    return static_cast<const Self&>(*this).Launch(std::source_location(),
                                                  std::forward<Fn>(fn),
                                                  std::forward<Args>(args)...);
  }

 private:
  friend Self;
  SpawnMethods() = default;
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_INTERNAL_NEW_TASK_H_
