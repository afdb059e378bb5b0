#include "pollen/future/internal/mutex.h"

#include <atomic>

namespace pollen::internal {

void Mutex::LockContended() {
  // Acquire pairs with the release in Unlock. The wait can be relaxed, because
  // the exchange runs again after it.
  while (state_.exchange(kContended, std::memory_order_acquire) != kFree) {
    state_.wait(kContended, std::memory_order_relaxed);
  }
}

void Mutex::Notify() { state_.notify_one(); }

}  // namespace pollen::internal
