// Generator<T>: the stream that a coroutine with `co_yield` returns.
//
//   Generator<Page> Pages(Client& client) {
//     for (int i = 0; i < 10; ++i) co_yield co_await client.Fetch(i);
//   }
//
// It can `co_await` any future, and runs only while it is asked for an item. An
// exception comes out of the Next that ran into it, and ends the stream.
// Threads and lifetime are as for Async, and it may be moved at any time.
//
// If a Next is dropped: the generator stays where it is, and the next Next goes
// on from there. Meanwhile it gives up its place in line at a lock or channel,
// but keeps any lock that it holds. The same goes while Merge gives another
// stream's item.
// If dropped: its locals are destroyed, innermost frame first.

#ifndef POLLEN_FUTURE_GENERATOR_H_
#define POLLEN_FUTURE_GENERATOR_H_

#include <concepts>
#include <coroutine>
#include <optional>
#include <type_traits>
#include <utility>

#include "pollen/future/async.h"
#include "pollen/future/internal/frame.h"
#include "pollen/future/internal/promise.h"
#include "pollen/future/stream.h"

namespace pollen {

template <typename T>
class Generator;

namespace internal {

template <typename T>
class GeneratorPromise : public Promise<void> {
 public:
  template <std::convertible_to<T> U = T>
  std::suspend_always yield_value(U&& item) {
    item_.emplace(std::forward<U>(item));
    leaf = nullptr;
    return {};
  }

 private:
  friend class Generator<T>;

  std::optional<T> item_;
};

template <typename T, typename... Parameters>
struct GeneratorPromiseFor : GeneratorPromise<T> {
  Generator<T> get_return_object() noexcept {
    this->template Prepare<Parameters...>(*this);
    return Generator<T>(*this);
  }
};

}  // namespace internal

template <typename T>
class [[nodiscard]] Generator {
  static_assert(std::is_object_v<T>,
                "a Generator yields values; yield a pointer, not a reference");

 public:
  using Item = T;

  Poll<std::optional<T>> poll_next(Context& cx) {
    if (cx.ShouldYield()) return Pending();
    if (!chain_.empty() && chain_.Advance(cx)) {
      internal::Promise<void>::Consume(chain_.Release());
    }
    Poll<std::optional<T>> answer(std::in_place);
    if (!chain_.empty()) {
      if (!promise_->item_.has_value()) return Pending();
      answer->emplace(*std::move(promise_->item_));
      promise_->item_.reset();
    }
    cx.Spend();
    return answer;
  }

  void cancel_next() { chain_.Withdraw(); }
  bool may_dangle() const { return !chain_.empty() && promise_->may_dangle; }

 private:
  template <typename, typename...>
  friend struct internal::GeneratorPromiseFor;

  explicit Generator(internal::GeneratorPromise<T>& promise)
      : chain_(&promise), promise_(&promise) {}

  internal::Chain chain_;
  internal::GeneratorPromise<T>* promise_;  // Valid until the chain is empty.
};

}  // namespace pollen

template <typename T, typename... Parameters>
struct std::coroutine_traits<pollen::Generator<T>, Parameters...> {
  using promise_type = pollen::internal::GeneratorPromiseFor<T, Parameters...>;
};

#endif  // POLLEN_FUTURE_GENERATOR_H_
