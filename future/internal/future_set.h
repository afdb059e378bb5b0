// FutureSet<F>: any number of futures, of which a poll visits only those that
// were woken. JoinAll, FirstOk and ForEach are built on it.

#ifndef POLLEN_FUTURE_INTERNAL_FUTURE_SET_H_
#define POLLEN_FUTURE_INTERNAL_FUTURE_SET_H_

#include <algorithm>
#include <cstddef>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/value.h"
#include "pollen/future/internal/wake_set.h"

namespace pollen::internal {

template <Future F>
class FutureSet {
 public:
  FutureSet() = default;
  // Their indices are those in `futures`.
  explicit FutureSet(std::vector<F> futures) {
    for (F& future : futures) Add(std::move(future));
  }
  // Spelled out, since a deque claims to be copyable whatever it holds.
  FutureSet(FutureSet&&) noexcept = default;

  size_t size() const { return futures_.size() - vacant_.size(); }

  void Add(F future) {
    size_t index = futures_.size();
    if (vacant_.empty()) {
      futures_.emplace_back();
    } else {
      index = vacant_.back();
      vacant_.pop_back();
    }
    futures_[index].emplace(std::move(future));
    wakes_.Start(index);
  }

  // One that finishes is destroyed, and `decides(index, value)` says whether
  // that settles the matter. Returns true if it does; then, or on a throw, all
  // are destroyed and the set is of no more use.
  template <typename Decides>
  bool Advance(Context& cx, Decides decides) {
    absl::Cleanup destroy_all = [this] { Clear(); };
    const bool decided = wakes_.Advance(cx, [&](size_t index, Context& own) {
      std::optional<F>& future = futures_[index];
      if (!future.has_value()) return false;  // A late wake.
      auto value = PollValue(*future, own);
      if (value.is_pending()) return false;
      future.reset();
      vacant_.push_back(index);
      return decides(index, *std::move(value));
    });
    if (!decided) std::move(destroy_all).Cancel();
    return decided;
  }

  // Each is then due for a poll, in which it takes a new place.
  void WithdrawAll() {
    for (size_t index = 0; index < futures_.size(); ++index) {
      if (!futures_[index].has_value()) continue;
      Withdraw(*futures_[index]);
      wakes_.Start(index);
    }
  }

  void Clear() {
    futures_.clear();
    vacant_.clear();
    wakes_ = WakeSet();
  }

  bool may_dangle() const {
    return std::ranges::any_of(futures_, [](const std::optional<F>& future) {
      return future.has_value() && MayDangle(*future);
    });
  }

 private:
  WakeSet wakes_;
  std::deque<std::optional<F>> futures_;  // It never moves them.
  std::vector<size_t> vacant_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_FUTURE_SET_H_
