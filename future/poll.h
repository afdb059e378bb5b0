// Poll<T>: a future's answer, either `Ready(value)` or `Pending()`.
//
// A plain value, like std::optional. Reading the value of a pending Poll is
// undefined.

#ifndef POLLEN_FUTURE_POLL_H_
#define POLLEN_FUTURE_POLL_H_

#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

namespace pollen {

// "Not yet." Converts to any Poll. Whoever returns it must have arranged for
// the waker of this poll to be called.
struct Pending {};

template <typename T>
class [[nodiscard]] Poll {
 public:
  // NOLINTBEGIN(google-explicit-constructor): `return Pending();` must work.
  constexpr Poll(Pending) {}

  // Lets `return Ready(status);` answer a Poll<absl::StatusOr<T>>.
  template <std::convertible_to<T> U>
  constexpr Poll(Poll<U>&& other) {
    if (other.is_ready()) value_.emplace(*std::move(other));
  }
  // NOLINTEND(google-explicit-constructor)

  template <typename... Args>
  constexpr explicit Poll(std::in_place_t, Args&&... args)
      : value_(std::in_place, std::forward<Args>(args)...) {}

  constexpr bool is_ready() const { return value_.has_value(); }
  constexpr bool is_pending() const { return !is_ready(); }

  constexpr T& operator*() & { return *value_; }
  constexpr const T& operator*() const& { return *value_; }
  constexpr T&& operator*() && { return *std::move(value_); }
  constexpr T* operator->() { return &*value_; }
  constexpr const T* operator->() const { return &*value_; }

 private:
  std::optional<T> value_;
};

template <>
class [[nodiscard]] Poll<void> {
 public:
  constexpr Poll(Pending) {}  // NOLINT(google-explicit-constructor)
  constexpr explicit Poll(std::in_place_t) : ready_(true) {}

  constexpr bool is_ready() const { return ready_; }
  constexpr bool is_pending() const { return !ready_; }

  // For generic code.
  constexpr void operator*() const {}

 private:
  bool ready_ = false;
};

constexpr Poll<void> Ready() { return Poll<void>(std::in_place); }

template <typename T>
constexpr Poll<std::decay_t<T>> Ready(T&& value) {
  return Poll<std::decay_t<T>>(std::in_place, std::forward<T>(value));
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_POLL_H_
