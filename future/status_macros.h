// Early returns for absl::Status and absl::StatusOr.
//
//   POLLEN_CO_ASSIGN_OR_RETURN(size_t n, co_await peer.Read(buffer));
//   POLLEN_CO_RETURN_IF_ERROR(co_await peer.WriteAll(reply));
//
// The CO forms are for coroutines, the others for plain functions. Each
// evaluates its expression once. ASSIGN_OR_RETURN is several statements, so it
// needs braces under an `if`, and its left side cannot hold a bare comma.

#ifndef POLLEN_FUTURE_STATUS_MACROS_H_
#define POLLEN_FUTURE_STATUS_MACROS_H_

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define POLLEN_RETURN_IF_ERROR(...) \
  POLLEN_INTERNAL_RETURN_IF_ERROR(return, __VA_ARGS__)
#define POLLEN_CO_RETURN_IF_ERROR(...) \
  POLLEN_INTERNAL_RETURN_IF_ERROR(co_return, __VA_ARGS__)

#define POLLEN_ASSIGN_OR_RETURN(lhs, ...)                                     \
  POLLEN_INTERNAL_ASSIGN_OR_RETURN(return, POLLEN_INTERNAL_NAME(__COUNTER__), \
                                         lhs, __VA_ARGS__)
#define POLLEN_CO_ASSIGN_OR_RETURN(lhs, ...) \
  POLLEN_INTERNAL_ASSIGN_OR_RETURN(          \
      co_return, POLLEN_INTERNAL_NAME(__COUNTER__), lhs, __VA_ARGS__)

// No statement expressions: GCC miscompiles those that hold a co_await.
#define POLLEN_INTERNAL_RETURN_IF_ERROR(leave, ...) \
  do {                                              \
    ::absl::Status pollen_status = (__VA_ARGS__);   \
    if (!pollen_status.ok()) [[unlikely]] {         \
      leave pollen_status;                          \
    }                                               \
  } while (false)

#define POLLEN_INTERNAL_ASSIGN_OR_RETURN(leave, result, lhs, ...) \
  auto result = (__VA_ARGS__);                                    \
  if (!result.ok()) [[unlikely]] {                                \
    leave ::std::move(result).status();                           \
  }                                                               \
  lhs = *::std::move(result)

#define POLLEN_INTERNAL_NAME(n) POLLEN_INTERNAL_NAME_EXPANDED(n)
#define POLLEN_INTERNAL_NAME_EXPANDED(n) pollen_result_##n

#endif  // POLLEN_FUTURE_STATUS_MACROS_H_
