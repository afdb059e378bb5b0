// JoinAll and TryJoinAll: Join and TryJoin for a vector of futures.
//
// They give a vector of the values in the order of the futures, or nothing if
// those give none. A wake polls only the futures that were woken, so the cost
// is linear. For futures of different types, use AnyFuture.
//
// They destroy each future as it finishes, and the others on an error or an
// exception. If dropped: so are the futures, and the results that had come.

#ifndef POLLEN_FUTURE_JOIN_ALL_H_
#define POLLEN_FUTURE_JOIN_ALL_H_

#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "pollen/future/future.h"
#include "pollen/future/internal/fallible.h"
#include "pollen/future/internal/future_set.h"
#include "pollen/future/internal/join_rules.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/value.h"

namespace pollen {

template <typename Rule, Future F>
class [[nodiscard]] JoinAllFuture {
  using Kept = typename Rule::template Kept<F>;
  using Values = std::conditional_t<Rule::template kKeepsNothing<F>, void,
                                    std::vector<Kept>>;

 public:
  using Output = typename Rule::template Output<Values>;

  explicit JoinAllFuture(std::vector<F> futures)
      : kept_(futures.size()), futures_(std::move(futures)) {}

  Poll<Output> poll(Context& cx) {
    if (std::exchange(finished_, true)) internal::PolledAfterReady("JoinAll");
    futures_.Advance(cx, [this](size_t index, internal::ValueOf<F>&& result) {
      return rule_.Keep(std::move(result), kept_[index]);
    });
    finished_ = futures_.size() == 0;
    if (!finished_) return Pending();
    futures_.Clear();
    std::vector<std::optional<Kept>> kept = std::move(kept_);
    return internal::ReadyFrom<Output>(
        [&] { return rule_.Finish([&] { return Collect(kept); }); });
  }

  void withdraw() { futures_.WithdrawAll(); }
  bool may_dangle() const { return futures_.may_dangle(); }

 private:
  static Values Collect(std::vector<std::optional<Kept>>& kept) {
    if constexpr (!std::is_void_v<Values>) {
      Values values;
      values.reserve(kept.size());
      for (std::optional<Kept>& slot : kept) values.push_back(*std::move(slot));
      return values;
    }
  }

  [[no_unique_address]] Rule rule_;
  std::vector<std::optional<Kept>> kept_;
  internal::FutureSet<F> futures_;
  bool finished_ = false;
};

template <Future F>
auto JoinAll(std::vector<F>&& futures) {
  return JoinAllFuture<internal::KeepEverything, F>(std::move(futures));
}

template <internal::FallibleFuture F>
auto TryJoinAll(std::vector<F>&& futures) {
  return JoinAllFuture<internal::StopAtError, F>(std::move(futures));
}

// They take ownership of the futures: use std::move.
template <typename F>
void JoinAll(const std::vector<F>& futures) = delete;
template <typename F>
void TryJoinAll(const std::vector<F>& futures) = delete;

}  // namespace pollen

#endif  // POLLEN_FUTURE_JOIN_ALL_H_
