// Fallible<T>: T with room for an error, without nesting statuses.

#ifndef POLLEN_FUTURE_INTERNAL_FALLIBLE_H_
#define POLLEN_FUTURE_INTERNAL_FALLIBLE_H_

#include <type_traits>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/future.h"

namespace pollen::internal {

template <typename T>
struct FallibleOf {
  using Type = absl::StatusOr<T>;
};
template <>
struct FallibleOf<void> {
  using Type = absl::Status;
};
template <>
struct FallibleOf<absl::Status> {
  using Type = absl::Status;
};
template <typename T>
struct FallibleOf<absl::StatusOr<T>> {
  using Type = absl::StatusOr<T>;
};

template <typename T>
using Fallible = typename FallibleOf<T>::Type;

// Status or StatusOr.
template <typename T>
concept HasStatus = std::is_same_v<T, Fallible<T>>;

// A future, or a reference to one, that gives a Status or a StatusOr.
template <typename F>
concept FallibleFuture =
    Future<std::remove_cvref_t<F>> && HasStatus<OutputOf<F>>;

// The value in a result that is OK.
inline std::monostate Unwrap(const absl::Status& /*ok*/) { return {}; }
template <typename T>
T Unwrap(absl::StatusOr<T>&& result) {
  return *std::move(result);
}

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_FALLIBLE_H_
