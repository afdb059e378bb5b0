// What Join and TryJoin, or JoinAll and TryJoinAll, do differently.

#ifndef POLLEN_FUTURE_INTERNAL_JOIN_RULES_H_
#define POLLEN_FUTURE_INTERNAL_JOIN_RULES_H_

#include <optional>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/fallible.h"
#include "pollen/future/internal/value.h"

namespace pollen::internal {

struct KeepEverything {
  template <typename F>
  using Kept = ValueOf<F>;
  template <typename F>
  static constexpr bool kKeepsNothing = std::is_void_v<OutputOf<F>>;
  template <typename T>
  using Output = T;

  // Returns whether to stop here.
  template <typename T>
  bool Keep(T result, std::optional<T>& slot) {
    slot.emplace(std::move(result));
    return false;
  }

  template <typename Collect>
  auto Finish(Collect collect) {
    return collect();
  }
};

class StopAtError {
 public:
  template <typename F>
  using Kept = decltype(internal::Unwrap(std::declval<OutputOf<F>>()));
  template <typename F>
  static constexpr bool kKeepsNothing =
      std::is_same_v<OutputOf<F>, absl::Status>;
  template <typename T>
  using Output = Fallible<T>;

  template <typename Result, typename T>
  bool Keep(Result&& result, std::optional<T>& slot) {
    if (result.ok()) {
      slot.emplace(internal::Unwrap(std::forward<Result>(result)));
    } else {
      error_ = internal::StatusOf(result);
    }
    return !error_.ok();
  }

  template <typename Collect>
  Output<std::invoke_result_t<Collect>> Finish(Collect collect) {
    if constexpr (!std::is_void_v<std::invoke_result_t<Collect>>) {
      if (error_.ok()) return collect();
    }
    return std::move(error_);
  }

 private:
  absl::Status error_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_JOIN_RULES_H_
