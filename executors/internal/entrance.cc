#include "pollen/executors/internal/entrance.h"

#include <atomic>
#include <chrono>
#include <cstddef>
#include <memory>
#include <thread>

#include "pollen/executors/internal/blocking_pool.h"
#include "pollen/executors/task.h"

namespace pollen::internal {

Entrance::Entrance(Executor& executor)
    : executor_(&executor), blocking_pool_(std::make_shared<BlockingPool>()) {}

// The changes of state_ have one order, so a visitor either sees kClosed or is
// seen by Close. That takes no more than relaxed.
void Entrance::Admit(Task& task) {
  size_t state = state_.load(std::memory_order_relaxed);
  do {
    if ((state & kClosed) != 0) return task.Refuse();
  } while (!state_.compare_exchange_weak(state, state + kVisitor,
                                         std::memory_order_relaxed));
  task.Start();
  state_.fetch_sub(kVisitor, std::memory_order_release);  // Pairs with Close.
}

void Entrance::Close() {
  state_.fetch_or(kClosed, std::memory_order_relaxed);
  // Pairs with the release in Admit.
  while (state_.load(std::memory_order_acquire) != kClosed) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

}  // namespace pollen::internal
