// OnceCell<T>: a value that the first task to need it makes, asynchronously.
//
//   Config* config = co_await cell.GetOrInit([] { return LoadConfig(); });
//
// Threads: any thread or runtime may call any method.
// Lifetime: it must outlive its futures, and the pointers that it gave.
// If a GetOrInit is dropped, or its function fails or throws: the cell stays
// empty, and the next in line calls its own function.

#ifndef POLLEN_FUTURE_SYNC_ONCE_CELL_H_
#define POLLEN_FUTURE_SYNC_ONCE_CELL_H_

#include <atomic>
#include <concepts>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/status_macros.h"
#include "pollen/future/sync/mutex.h"

namespace pollen {

template <typename T>
class OnceCell {
 public:
  // Null while it is empty.
  T* Get() {
    // Pairs with the release in Fill, which publishes value_.
    return full_.load(std::memory_order_acquire) ? &*value_ : nullptr;
  }

  const T* Get() const { return const_cast<OnceCell*>(this)->Get(); }

  // Fails, and leaves `value` alone, if it is full or being filled.
  bool TrySet(T&& value) {
    const std::optional<AsyncMutex::Guard> guard = mutex_.TryLock();
    if (!guard.has_value() || Get() != nullptr) return false;
    Fill(std::move(value));
    return true;
  }

  // `make` returns a future of T.
  template <std::invocable Fn>
    requires std::convertible_to<OutputOf<std::invoke_result_t<Fn&>>, T>
  Async<T*> GetOrInit(Fn make) {
    co_return *co_await GetOrTryInit(std::move(make));
  }

  // `make` returns a future of absl::StatusOr<T>.
  template <std::invocable Fn>
  Async<absl::StatusOr<T*>> GetOrTryInit(Fn make) {
    if (Get() != nullptr) co_return Get();
    const AsyncMutex::Guard guard = co_await mutex_.Lock();
    if (Get() != nullptr) co_return Get();
    POLLEN_CO_ASSIGN_OR_RETURN(T value, absl::StatusOr<T>(co_await make()));
    Fill(std::move(value));
    co_return Get();
  }

 private:
  void Fill(T&& value) {
    value_.emplace(std::move(value));
    full_.store(true, std::memory_order_release);  // Pairs with Get.
  }

  AsyncMutex mutex_;
  std::atomic<bool> full_ = false;
  std::optional<T> value_;
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_ONCE_CELL_H_
