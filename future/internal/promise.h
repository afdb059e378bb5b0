// The promise and awaiters that the compiler uses for an Async coroutine.

#ifndef POLLEN_FUTURE_INTERNAL_PROMISE_H_
#define POLLEN_FUTURE_INTERNAL_PROMISE_H_

#include <concepts>
#include <coroutine>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/frame.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/outcome.h"

namespace pollen {

template <typename T>
class Async;
class YieldFuture;

namespace internal {

template <typename T>
class Promise;

// Awaits a future in place: a temporary lives until its co_await is over.
template <Future F>
class LeafAwaiter : Leaf {
 public:
  explicit LeafAwaiter(F& future) : Leaf{&PollLeaf}, future_(future) {}

  bool await_ready() const noexcept { return false; }

  template <typename P>
  POLLEN_INLINE bool await_suspend(std::coroutine_handle<P> handle) noexcept {
    Frame& frame = handle.promise();
    if (outcome_.Capture(future_, *frame.cx)) return false;
    frame.leaf = this;
    return true;
  }

  OutputOf<F> await_resume() { return outcome_.Take(); }

 private:
  static bool PollLeaf(Leaf& leaf, Context* cx) noexcept {
    auto& self = static_cast<LeafAwaiter&>(leaf);
    if (cx != nullptr) [[likely]] {
      return self.outcome_.Capture(self.future_, *cx);
    }
    pollen::Withdraw(self.future_);
    return false;
  }

  F& future_;
  Outcome<OutputOf<F>> outcome_;
};

// The next poll, whatever caused it, ends a yield, so there is no leaf to ask.
struct YieldAwaiter : std::suspend_always {
  template <typename P>
  void await_suspend(std::coroutine_handle<P> handle) const noexcept {
    Frame& frame = handle.promise();
    frame.cx->WakeSelf();
    frame.leaf = nullptr;
  }
};

// Awaits another Async by joining its frames to this chain, which then owns
// them. That keeps cancellation a loop rather than a recursion.
template <typename T>
class ChildAwaiter {
 public:
  explicit ChildAwaiter(Async<T>& child) : chain_(&child.chain_) {}

  bool await_ready() const noexcept { return false; }

  template <typename P>
  void await_suspend(std::coroutine_handle<P> handle) noexcept {
    if (chain_->empty()) PolledAfterReady("Async");
    child_ = chain_->SpliceUnder(handle.promise());
  }

  T await_resume() { return Promise<T>::Consume(child_); }

 private:
  union {
    Chain* chain_;  // Until suspended.
    Frame* child_;
  };
};

template <typename T>
class PromiseBase : public Frame {
 public:
  static void* operator new(size_t size) { return AllocateBlock(size); }
  static void operator delete(void* frame, size_t size) noexcept {
    FreeBlock(frame, size);
  }

  std::suspend_always initial_suspend() const noexcept { return {}; }
  std::suspend_always final_suspend() const noexcept { return {}; }
  void unhandled_exception() noexcept { outcome_.SetCurrentException(); }

  template <typename F>
  auto await_transform(F&& future) {
    static_assert(Future<std::remove_reference_t<F>>,
                  "co_await needs a pollen::Future: a non-const object with "
                  "`using Output = T;` and `Poll<T> poll(Context&)`");
    return AwaiterFor(future);
  }

  YieldAwaiter await_transform(YieldFuture&& /*yield*/) { return {}; }

  // Destroys a finished frame, and gives its result or throws its exception.
  static T Consume(Frame* finished) {
    struct Destroyer {
      ~Destroyer() { handle.destroy(); }
      std::coroutine_handle<> handle;
    } const destroyer{finished->handle};
    return static_cast<PromiseBase*>(finished)->outcome_.Take();
  }

 protected:
  // The parameters are judged here and not in a class, because a lambda's
  // closure type is incomplete while its body is compiled.
  template <typename... Parameters, typename Self>
  void Prepare(Self& self) {
    handle = std::coroutine_handle<Self>::from_promise(self);
    constexpr bool kMayDangle = (ParameterMayDangle<Parameters>() || ...);
    may_dangle = kMayDangle;
  }

  Outcome<T> outcome_;

 private:
  template <typename F>
  static LeafAwaiter<F> AwaiterFor(F& future) {
    return LeafAwaiter<F>(future);
  }
  template <typename U>
  static ChildAwaiter<U> AwaiterFor(Async<U>& child) {
    return ChildAwaiter<U>(child);
  }
};

template <typename T>
class Promise : public PromiseBase<T> {
 public:
  template <std::convertible_to<T> U = T>
  void return_value(U&& value) {
    this->outcome_.SetValue(std::forward<U>(value));
  }
};

template <>
class Promise<void> : public PromiseBase<void> {
 public:
  void return_void() { outcome_.SetValue(); }
};

template <typename T, typename... Parameters>
class PromiseFor : public Promise<T> {
 public:
  Async<T> get_return_object() noexcept {
    this->template Prepare<Parameters...>(*this);
    return Async<T>(this);
  }
};

}  // namespace internal
}  // namespace pollen

#endif  // POLLEN_FUTURE_INTERNAL_PROMISE_H_
