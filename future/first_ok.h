// FirstOk(a, b, ...) and FirstOk(vector): race futures of one Status or
// StatusOr type, and give the first success. If all fail, it gives the error
// that came last; for an empty vector, kInvalidArgument.
//
// It owns its futures, and destroys the rest before it answers or lets an
// exception through. A JoinHandle may be passed by reference.
// If dropped: the same as dropping the futures.

#ifndef POLLEN_FUTURE_FIRST_OK_H_
#define POLLEN_FUTURE_FIRST_OK_H_

#include <concepts>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "pollen/future/any_future.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/fallible.h"
#include "pollen/future/internal/future_set.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/owned.h"

namespace pollen {

template <Future F>
class [[nodiscard]] FirstOkFuture {
 public:
  using Output = OutputOf<F>;

  explicit FirstOkFuture(std::vector<F> futures)
      : futures_(std::move(futures)) {}

  Poll<Output> poll(Context& cx) {
    if (std::exchange(finished_, true)) internal::PolledAfterReady("FirstOk");
    std::optional<Output> last;
    futures_.Advance(cx, [&last](size_t /*index*/, Output&& result) {
      return last.emplace(std::move(result)).ok();
    });
    finished_ = futures_.size() == 0;
    if (!finished_) return Pending();
    if (last.has_value()) return Ready(*std::move(last));
    return Ready(absl::InvalidArgumentError("FirstOk was given no futures"));
  }

  void withdraw() { futures_.WithdrawAll(); }
  bool may_dangle() const { return futures_.may_dangle(); }

 private:
  internal::FutureSet<F> futures_;
  bool finished_ = false;
};

template <internal::FallibleFuture F>
FirstOkFuture<F> FirstOk(std::vector<F> futures) {
  return FirstOkFuture<F>(std::move(futures));
}

template <internal::FallibleFuture F, internal::FallibleFuture... Fs>
  requires(std::same_as<OutputOf<F>, OutputOf<Fs>> && ...)
auto FirstOk(F&& first, Fs&&... rest) {
  std::vector<AnyFuture<OutputOf<F>>> futures;
  futures.reserve(1 + sizeof...(rest));
  futures.emplace_back(internal::Own(std::forward<F>(first)));
  (futures.emplace_back(internal::Own(std::forward<Fs>(rest))), ...);
  return FirstOk(std::move(futures));
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_FIRST_OK_H_
