// Futures that use up a stream.
//
//   absl::Status status = co_await ForEach(urls, 8, [&](std::string url) {
//     return Download(std::move(url));
//   });
//   std::vector<int> all = co_await Collect(numbers);
//
// ForEach calls `fn` with each item and, if that returns a future, awaits it:
// one at a time, or up to `limit` at once. It takes an item only when it has
// room, so a fast source is held back. They all run inside the calling task; to
// use other workers, return Spawn(...) from `fn`.
//
// `fn` gives void or absl::Status, and so does ForEach. The first error or
// exception destroys the other futures and the stream, and ends it. It keeps
// `fn` and the item alive for each future. A plain `fn` that hands the future a
// reference to the item must therefore take it by reference too.
//
// Each owns its stream. If dropped: so are the stream, the futures under way
// with their items, and whatever was collected.

#ifndef POLLEN_FUTURE_FOR_EACH_H_
#define POLLEN_FUTURE_FOR_EACH_H_

#include <concepts>
#include <cstddef>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/budget_split.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/future_set.h"
#include "pollen/future/internal/handler.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/stream.h"

namespace pollen {

template <typename Fn, typename Item>
concept ItemHandler = internal::Handler<Fn, Item> &&
                      (std::is_void_v<internal::Handled<Fn, Item>> ||
                       std::same_as<internal::Handled<Fn, Item>, absl::Status>);

template <Stream S, ItemHandler<ItemOf<S>> Fn>
class [[nodiscard]] ForEachFuture {
 public:
  using Output = internal::Handled<Fn, ItemOf<S>>;

  ForEachFuture(S stream, size_t limit, Fn fn)
      : stream_(std::in_place, std::move(stream)),
        limit_(limit),
        fn_(std::move(fn)) {
    if (limit == 0) {
      internal::Misuse(
          "ForEach was given a limit of zero, so it could never start. Pass "
          "at least one.");
    }
  }

  Poll<Output> poll(Context& cx) {
    if (!stream_.has_value()) internal::PolledAfterReady("ForEach");
    absl::Cleanup destroy_all = [this] {
      running_.Clear();
      stream_.reset();
    };
    if (!Advance(cx)) {
      std::move(destroy_all).Cancel();
      return Pending();
    }
    if constexpr (std::is_void_v<Output>) {
      return Ready();
    } else {
      return Ready(std::move(error_));
    }
  }

  void withdraw() {
    if (stream_.has_value()) CancelNext(*stream_);
    running_.WithdrawAll();
  }
  bool may_dangle() const {
    return stream_.has_value() && internal::MayDangle(*stream_);
  }

 private:
  // Returns whether it is over.
  bool Advance(Context& cx) {
    while (!cx.ShouldYield()) {
      internal::BudgetSplit split(cx);
      const bool source_pending = !Fill(cx);
      if (!error_.ok()) return true;
      split.Next();
      const auto failed = [this](size_t /*index*/, auto&& result) {
        return this->Failed(std::forward<decltype(result)>(result));
      };
      if (running_.Advance(cx, failed)) return true;
      if (ended_) return running_.size() == 0;
      if (source_pending || running_.size() == limit_) break;
    }
    return false;
  }

  // Takes items while there is room. Returns false if it must wait for more.
  bool Fill(Context& cx) {
    while (!ended_ && running_.size() < limit_ && error_.ok()) {
      if (cx.ShouldYield()) return false;
      Poll<std::optional<ItemOf<S>>> next = stream_->poll_next(cx);
      if (next.is_pending()) return false;
      ended_ = !next->has_value();
      if (!ended_) Start(**std::move(next));
      cx.Spend();
    }
    return true;
  }

  void Start(ItemOf<S>&& item) {
    if constexpr (internal::AsyncHandler<Fn, ItemOf<S>>) {
      running_.Add(internal::HandleAsync<Output>(fn_, std::move(item)));
    } else if constexpr (std::is_void_v<Output>) {
      internal::Handle(fn_, std::move(item));
    } else {
      Failed(internal::Handle(fn_, std::move(item)));
    }
  }

  static bool Failed(std::monostate /*result*/) { return false; }
  bool Failed(absl::Status result) {
    error_ = std::move(result);
    return !error_.ok();
  }

  std::optional<S> stream_;  // Outlives the items, which may point into it.
  size_t limit_;
  bool ended_ = false;
  absl::Status error_;
  Fn fn_;
  internal::FutureSet<Async<Output>> running_;
};

template <Stream S, ItemHandler<ItemOf<S>> Fn>
ForEachFuture<S, Fn> ForEach(S stream, size_t limit, Fn fn) {
  return {std::move(stream), limit, std::move(fn)};
}

template <Stream S, ItemHandler<ItemOf<S>> Fn>
ForEachFuture<S, Fn> ForEach(S stream, Fn fn) {
  return {std::move(stream), 1, std::move(fn)};
}

template <Stream S>
class [[nodiscard]] CollectFuture {
 public:
  using Output = std::vector<ItemOf<S>>;

  explicit CollectFuture(S stream)
      : stream_(std::in_place, std::move(stream)) {}

  Poll<Output> poll(Context& cx) {
    if (!stream_.has_value()) internal::PolledAfterReady("Collect");
    while (!cx.ShouldYield()) {
      Poll<std::optional<ItemOf<S>>> next = stream_->poll_next(cx);
      if (next.is_pending()) break;
      if (!next->has_value()) {
        stream_.reset();
        return Ready(std::move(items_));
      }
      items_.push_back(**std::move(next));
      cx.Spend();
    }
    return Pending();
  }

  void withdraw() {
    if (stream_.has_value()) CancelNext(*stream_);
  }
  bool may_dangle() const {
    return stream_.has_value() && internal::MayDangle(*stream_);
  }

 private:
  std::optional<S> stream_;
  Output items_;
};

template <Stream S>
CollectFuture<S> Collect(S stream) {
  return CollectFuture<S>(std::move(stream));
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_FOR_EACH_H_
