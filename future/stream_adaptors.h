// Streams made from other streams.
//
//   Iterate(range)       The elements of a range, which it owns, moved out. To
//                        copy from one that you keep, pass a span or a view.
//   ByRef(stream)        The same items, from a stream that you keep.
//   Map(stream, fn)      fn(item) for each item, awaited if it is a future.
//   Filter(stream, fn)   The items for which fn(item) is true.
//   Take(stream, count)  The first `count`.
//   Merge(a, b, ...)     The items of all, which take turns, until all end.
//
// Each owns its streams and function; a receiver that is not moved in is
// copied. None reads ahead, so dropping a Next on one loses no item. Nor does
// dropping one, apart from the item whose future a Map is awaiting.

#ifndef POLLEN_FUTURE_STREAM_ADAPTORS_H_
#define POLLEN_FUTURE_STREAM_ADAPTORS_H_

#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <tuple>
#include <type_traits>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/generator.h"
#include "pollen/future/internal/budget_split.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/handler.h"
#include "pollen/future/stream.h"

namespace pollen {

template <std::ranges::input_range Range>
class [[nodiscard]] RangeStream {
 public:
  using Item = std::ranges::range_value_t<Range>;

  explicit RangeStream(Range range)
      : state_(std::make_unique<State>(std::move(range))) {}

  Poll<std::optional<Item>> poll_next(Context& cx) {
    if (cx.ShouldYield()) return Pending();
    cx.Spend();
    Poll<std::optional<Item>> answer(std::in_place);
    auto& [range, next, advance] = *state_;
    if (!next.has_value()) next.emplace(std::ranges::begin(range));
    if (std::exchange(advance, false)) ++*next;
    if (*next == std::ranges::end(range)) return answer;
    advance = true;
    if constexpr (std::ranges::view<Range>) {
      answer->emplace(**next);
    } else {
      answer->emplace(std::ranges::iter_move(*next));
    }
    return answer;
  }

 private:
  // On the heap, since an iterator may point into its range.
  struct State {
    explicit State(Range&& range) : range(std::move(range)) {}

    Range range;
    std::optional<std::ranges::iterator_t<Range>> next;
    bool advance = false;  // Put off, so that an input range is not read ahead.
  };

  std::unique_ptr<State> state_;
};

template <std::ranges::input_range Range>
RangeStream<Range> Iterate(Range range) {
  return RangeStream<Range>(std::move(range));
}

template <Stream S>
class [[nodiscard]] ByRef {
 public:
  using Item = ItemOf<S>;

  explicit ByRef(S& stream) : stream_(&stream) {}
  ByRef(ByRef&& other) noexcept
      : stream_(other.stream_),
        waiting_(std::exchange(other.waiting_, false)) {}
  ~ByRef() { cancel_next(); }

  Poll<std::optional<Item>> poll_next(Context& cx) {
    Poll<std::optional<Item>> next = stream_->poll_next(cx);
    waiting_ = next.is_pending();
    return next;
  }
  void cancel_next() {
    if (std::exchange(waiting_, false)) CancelNext(*stream_);
  }

 private:
  S* stream_;
  bool waiting_ = false;  // If not, a wait on the stream is someone else's.
};

// `Fn` turns an item into an optional one; the empty ones are skipped.
template <Stream S, typename Fn>
class [[nodiscard]] FilterMapStream {
  using Optional = std::invoke_result_t<Fn&, ItemOf<S>>;

 public:
  using Item = typename Optional::value_type;

  FilterMapStream(S stream, Fn fn)
      : fn_(std::move(fn)), stream_(std::move(stream)) {}

  Poll<Optional> poll_next(Context& cx) {
    while (true) {
      Poll<std::optional<ItemOf<S>>> next = stream_.poll_next(cx);
      if (next.is_pending()) return Pending();
      if (!next->has_value()) return Ready(Optional());
      Optional item = fn_(**std::move(next));
      if (item.has_value()) return Ready(std::move(item));
      cx.Spend();
      if (cx.ShouldYield()) return Pending();
    }
  }

  void cancel_next() { CancelNext(stream_); }
  bool may_dangle() const { return internal::MayDangle(stream_); }

 private:
  Fn fn_;
  S stream_;
};

template <Stream S, std::invocable<ItemOf<S>> Fn>
  requires(!std::is_void_v<std::invoke_result_t<Fn&, ItemOf<S>>> &&
           !Future<std::invoke_result_t<Fn&, ItemOf<S>>>)
Stream auto Map(S stream, Fn fn) {
  using Item = std::decay_t<std::invoke_result_t<Fn&, ItemOf<S>>>;
  return FilterMapStream(std::move(stream), [fn = std::move(fn)](
                                                ItemOf<S>&& item) mutable {
    return std::optional<Item>(std::in_place, std::invoke(fn, std::move(item)));
  });
}

template <Stream S, internal::AsyncHandler<ItemOf<S>> Fn>
  requires(!std::is_void_v<internal::Handled<Fn, ItemOf<S>>>)
Generator<internal::Handled<Fn, ItemOf<S>>> Map(S stream, Fn fn) {
  while (std::optional<ItemOf<S>> item = co_await Next(stream)) {
    co_yield co_await fn(*std::move(item));
  }
}

template <Stream S, std::predicate<const ItemOf<S>&> Fn>
Stream auto Filter(S stream, Fn fn) {
  return FilterMapStream(std::move(stream),
                         [fn = std::move(fn)](ItemOf<S>&& item) mutable {
                           std::optional<ItemOf<S>> kept;
                           if (std::invoke(fn, std::as_const(item))) {
                             kept.emplace(std::move(item));
                           }
                           return kept;
                         });
}

template <Stream S>
class [[nodiscard]] TakeStream {
 public:
  using Item = ItemOf<S>;

  TakeStream(S stream, size_t count)
      : stream_(std::move(stream)), left_(count) {}

  Poll<std::optional<Item>> poll_next(Context& cx) {
    if (left_ == 0) return Ready(std::optional<Item>());
    Poll<std::optional<Item>> next = stream_.poll_next(cx);
    if (next.is_ready()) --left_;
    return next;
  }

  void cancel_next() { CancelNext(stream_); }
  bool may_dangle() const { return internal::MayDangle(stream_); }

 private:
  S stream_;  // Kept to the end, since the last item may point into it.
  size_t left_;
};

template <Stream S>
TakeStream<S> Take(S stream, size_t count) {
  return TakeStream<S>(std::move(stream), count);
}

template <Stream... Ss>
class [[nodiscard]] MergeStream {
 public:
  using Item = std::common_type_t<ItemOf<Ss>...>;

  explicit MergeStream(Ss... streams) : streams_(std::move(streams)...) {}

  Poll<std::optional<Item>> poll_next(Context& cx) {
    if (cx.ShouldYield()) return Pending();
    internal::BudgetSplit split(cx);
    bool any_pending = false;
    for (size_t tried = 0; tried < sizeof...(Ss); ++tried) {
      split.Next();
      Poll<std::optional<Item>> next = PollAt<0>(turn_, cx);
      turn_ = (turn_ + 1) % sizeof...(Ss);
      if (next.is_pending()) {
        any_pending = true;
      } else if (next->has_value()) {
        cancel_next();  // The caller may be a long time with this item.
        return next;
      }
    }
    if (any_pending) return Pending();
    return Ready(std::optional<Item>());
  }

  void cancel_next() {
    std::apply([](Ss&... stream) { (CancelNext(stream), ...); }, streams_);
  }
  bool may_dangle() const {
    return std::apply(
        [](const Ss&... stream) {
          return (internal::MayDangle(stream) || ...);
        },
        streams_);
  }

 private:
  template <size_t kIndex>
  Poll<std::optional<Item>> PollAt(size_t index, Context& cx) {
    if constexpr (kIndex + 1 < sizeof...(Ss)) {
      if (index != kIndex) return PollAt<kIndex + 1>(index, cx);
    }
    return std::get<kIndex>(streams_).poll_next(cx);
  }

  std::tuple<Ss...> streams_;
  size_t turn_ = 0;
};

template <Stream S, Stream... Ss>
  requires(std::same_as<ItemOf<S>, ItemOf<Ss>> && ...)
MergeStream<S, Ss...> Merge(S first, Ss... rest) {
  return MergeStream<S, Ss...>(std::move(first), std::move(rest)...);
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_STREAM_ADAPTORS_H_
