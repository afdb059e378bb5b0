// Outcome<T>: a slot for a future's result: nothing yet, a value or an
// exception.

#ifndef POLLEN_FUTURE_INTERNAL_OUTCOME_H_
#define POLLEN_FUTURE_INTERNAL_OUTCOME_H_

#include <cstdint>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/value.h"

namespace pollen::internal {

template <typename T>
class Outcome {
 public:
  using Value = Storable<T>;

  Outcome() {}
  Outcome(const Outcome&) = delete;
  Outcome& operator=(const Outcome&) = delete;
  ~Outcome() { Reset(); }

  bool empty() const { return state_ == State::kEmpty; }
  const Value* value() const {
    return state_ == State::kValue ? std::addressof(value_) : nullptr;
  }
  const std::exception_ptr* exception() const {
    return state_ == State::kException ? &exception_ : nullptr;
  }

  // Requires empty().
  template <typename... Args>
  void SetValue(Args&&... args) {
    std::construct_at(std::addressof(value_), std::forward<Args>(args)...);
    state_ = State::kValue;
  }

  // Replaces a value: a destructor may throw after `co_return`.
  void SetCurrentException() noexcept {
    Reset();
    std::construct_at(&exception_, std::current_exception());
    state_ = State::kException;
  }

  // Polls `future`. If it finishes or throws, keeps that and returns true.
  template <typename F>
  [[gnu::always_inline]] bool Capture(F& future, Context& cx) noexcept {
#if __cpp_exceptions
    try {
      return CaptureValue(future, cx);
    } catch (...) {
      SetCurrentException();
      return true;
    }
#else
    return CaptureValue(future, cx);
#endif
  }

  // Moves the value out, or throws the exception. Requires !empty().
  T Take() {
    if (state_ != State::kValue) [[unlikely]] {
      Rethrow();
    }
    if constexpr (!std::is_void_v<T>) return std::move(value_);
  }

  void Reset() noexcept {
    const State state = std::exchange(state_, State::kEmpty);
    if (state == State::kValue) {
      std::destroy_at(std::addressof(value_));
    } else if (state == State::kException) [[unlikely]] {
      std::destroy_at(&exception_);
    }
  }

 private:
  enum class State : uint8_t { kEmpty, kValue, kException };

  template <typename F>
  [[gnu::always_inline]] bool CaptureValue(F& future, Context& cx) {
    Poll<T> result = future.poll(cx);
    if (result.is_pending()) return false;
    if constexpr (std::is_void_v<T>) {
      SetValue();
    } else {
      SetValue(*std::move(result));
    }
    return true;
  }

  [[noreturn, gnu::noinline]] void Rethrow() {
    std::rethrow_exception(std::move(exception_));
  }

  union {
    Value value_;
    std::exception_ptr exception_;
  };
  State state_ = State::kEmpty;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_OUTCOME_H_
