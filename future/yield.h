// Yield() lets other tasks run before this one goes on. Never() waits until it
// is cancelled. Dropping either loses nothing.

#ifndef POLLEN_FUTURE_YIELD_H_
#define POLLEN_FUTURE_YIELD_H_

#include <cstdint>

#include "pollen/future/future.h"
#include "pollen/future/internal/misuse.h"

namespace pollen {

class [[nodiscard]] YieldFuture {
 public:
  using Output = void;

  Poll<void> poll(Context& cx) noexcept {
    if (polls_++ == 0) {
      cx.WakeSelf();
      return Pending();
    }
    if (polls_ > 2) internal::PolledAfterReady("Yield");
    return Ready();
  }

 private:
  uint8_t polls_ = 0;
};

inline YieldFuture Yield() { return {}; }

class [[nodiscard]] NeverFuture {
 public:
  using Output = void;

  Poll<void> poll(Context& cx) noexcept {
    waker_ = cx.waker();  // Tells the lost-waker check that this is meant.
    return Pending();
  }

 private:
  Waker waker_;
};

inline NeverFuture Never() { return {}; }

}  // namespace pollen

#endif  // POLLEN_FUTURE_YIELD_H_
