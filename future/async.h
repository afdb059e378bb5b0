// Async<T>: the future that a coroutine returns.
//
//   Async<int> Sum() { co_return co_await First() + co_await Second(); }
//
// Inside one, `co_await` takes any Future, and exceptions travel through it.
// The body does not start until the first poll. A wake costs the same at any
// depth of nested awaits, and any depth uses constant stack.
//
// Threads: the body may resume on another thread after any co_await, so hold no
// thread lock across one.
// Lifetime: the frame owns parameters passed by value. References, views and a
// lambda's captures must outlive the Async.
// If dropped: the locals of every suspended frame are destroyed, innermost
// first, and whatever they had obtained is lost.

#ifndef POLLEN_FUTURE_ASYNC_H_
#define POLLEN_FUTURE_ASYNC_H_

#include <coroutine>
#include <type_traits>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/frame.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/promise.h"

namespace pollen {

template <typename T = void>
class [[nodiscard]] Async {
  static_assert(!std::is_reference_v<T>,
                "Async<T&> is not supported; return a pointer");

 public:
  using Output = T;

  [[gnu::always_inline]] Poll<T> poll(Context& cx) {
    if (chain_.empty()) internal::PolledAfterReady("Async");
    if (!chain_.Advance(cx)) return Pending();
    internal::Frame* const root = chain_.Release();
    if constexpr (std::is_void_v<T>) {
      internal::Promise<T>::Consume(root);
      return Ready();
    } else {
      return Ready(internal::Promise<T>::Consume(root));
    }
  }

  void withdraw() { chain_.Withdraw(); }

  // Whether a parameter of the coroutine could have bound a temporary.
  bool may_dangle() const {
    return !chain_.empty() && chain_.root().may_dangle;
  }

 private:
  template <typename, typename...>
  friend class internal::PromiseFor;
  friend class internal::ChildAwaiter<T>;

  explicit Async(internal::Frame* root) : chain_(root) {}

  internal::Chain chain_;
};

}  // namespace pollen

template <typename T, typename... Parameters>
struct std::coroutine_traits<pollen::Async<T>, Parameters...> {
  using promise_type = pollen::internal::PromiseFor<T, Parameters...>;
};

#endif  // POLLEN_FUTURE_ASYNC_H_
