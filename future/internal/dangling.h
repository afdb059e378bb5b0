// Tells, from a coroutine's parameter types, whether it could be left pointing
// at a temporary once the statement that called it has ended.

#ifndef POLLEN_FUTURE_INTERNAL_DANGLING_H_
#define POLLEN_FUTURE_INTERNAL_DANGLING_H_

#include <cstddef>
#include <initializer_list>
#include <span>
#include <string_view>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace pollen::internal {

template <typename T>
inline constexpr bool kIsView = false;
template <typename Char, typename Traits>
inline constexpr bool kIsView<std::basic_string_view<Char, Traits>> = true;
template <typename T, size_t kExtent>
inline constexpr bool kIsView<std::span<T, kExtent>> = true;
template <typename T>
inline constexpr bool kIsView<absl::Span<T>> = true;
template <typename T>
inline constexpr bool kIsView<std::initializer_list<T>> = true;
template <typename Signature>
inline constexpr bool kIsView<absl::FunctionRef<Signature>> = true;

template <typename T>
inline constexpr bool kIsView<absl::StatusOr<T>> = kIsView<T>;

// Rules out a view of a result that is about to be destroyed.
template <typename From, typename To>
concept SafelyConverts =
    std::is_same_v<From, To> ||
    (std::is_convertible_v<From, To> &&
     (!kIsView<To> || kIsView<From> || std::is_pointer_v<From>));

template <typename T>
concept Stateless = requires { sizeof(T); } && std::is_empty_v<T>;

// No trait names a closure type, but its spelling does: "(lambda at f.cc:1:2)"
// on Clang, "Outer()::<lambda(int)>" on GCC. A template that merely holds one
// ends differently.
template <typename T>
constexpr bool IsClosure() {
  std::string_view name = __PRETTY_FUNCTION__;
  name.remove_suffix(1);  // The closing bracket.
  if (name.ends_with(')')) return name.find("(lambda") != name.npos;
  int depth = 0;
  for (size_t i = name.size(); name.ends_with('>') && i-- > 0;) {
    depth += (name[i] == '>') - (name[i] == '<');
    if (depth == 0) return name.substr(i).starts_with("<lambda");
  }
  return false;
}

// A lambda or member function receives its object as a first parameter.
template <typename Parameter>
constexpr bool ParameterMayDangle() {
  using Object = std::remove_reference_t<Parameter>;
  if constexpr (!std::is_reference_v<Parameter>) {
    return kIsView<std::remove_cv_t<Object>>;
  } else if constexpr (Stateless<Object> || std::is_function_v<Object>) {
    return false;
  } else if constexpr (std::is_rvalue_reference_v<Parameter> ||
                       std::is_const_v<Object>) {
    return true;
  } else {
    return IsClosure<Object>();  // A mutable lambda with captures.
  }
}

// Spawn asks this. Futures that wrap others pass their answers on, and one that
// can take a share in what it borrows does so now, and says no.
template <typename F>
bool MayDangle(const F& future) {
  if constexpr (requires { future.may_dangle(); }) {
    return future.may_dangle();
  } else {
    return false;
  }
}

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_DANGLING_H_
