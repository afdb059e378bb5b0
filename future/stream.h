// The Stream concept: a series of items that arrive over time.
//
//   while (std::optional<Item> item = co_await Next(stream)) ...
//
// Every stream keeps this contract:
//  - `poll_next` gives an item, nullopt at the end and ever after, or Pending,
//    which means that the waker of this very poll will be called.
//  - It may be moved, except between a Pending and the next Ready or
//    `cancel_next`. Destroying it cancels it. One thread polls it at a time.
//  - If waiting holds a place in some line, it has a method `cancel_next()`
//    that gives the place up, for when nobody will poll it for a while.
//
// Next borrows the stream. If dropped: no item is lost.

#ifndef POLLEN_FUTURE_STREAM_H_
#define POLLEN_FUTURE_STREAM_H_

#include <concepts>
#include <optional>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/misuse.h"

namespace pollen {

template <typename S>
concept Stream = requires(S& stream, Context& cx) {
  typename S::Item;
  {
    stream.poll_next(cx)
  } -> std::same_as<Poll<std::optional<typename S::Item>>>;
};

template <Stream S>
using ItemOf = typename S::Item;

// An adaptor calls this from its own `cancel_next`.
template <Stream S>
void CancelNext(S& stream) {
  if constexpr (requires { stream.cancel_next(); }) stream.cancel_next();
}

template <Stream S>
class [[nodiscard]] NextFuture {
 public:
  using Output = std::optional<ItemOf<S>>;

  explicit NextFuture(S& stream) : stream_(&stream) {}
  NextFuture(NextFuture&& other) noexcept
      : stream_(std::exchange(other.stream_, nullptr)),
        waiting_(other.waiting_) {}
  ~NextFuture() { withdraw(); }

  Poll<Output> poll(Context& cx) {
    if (stream_ == nullptr) internal::PolledAfterReady("Next");
    waiting_ = true;
    Poll<Output> item = stream_->poll_next(cx);
    if (item.is_ready()) stream_ = nullptr;
    return item;
  }

  void withdraw() {
    if (stream_ != nullptr && std::exchange(waiting_, false)) {
      CancelNext(*stream_);
    }
  }

 private:
  S* stream_;
  bool waiting_ = false;
};

template <Stream S>
NextFuture<S> Next(S& stream) {
  return NextFuture<S>(stream);
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_STREAM_H_
