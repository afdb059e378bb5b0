#include "pollen/executors/work_stealing.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/executors/spawn.h"
#include "pollen/executors/task_group.h"
#include "pollen/future/async.h"
#include "pollen/future/yield.h"
#include "pollen/reactors/epoll.h"
#include "pollen/reactors/sleep.h"
#include "pollen/runtime/runtime.h"

namespace pollen {
namespace {

Runtime WithWorkers(int threads) {
  return Runtime::Create(WorkStealing{.threads = threads}, Epoll{}).value();
}

struct Census {
  int live = 0;
  int peak = 0;
};

Async<int> Fib(int n, Census& census) {
  if (n < 2) co_return n;
  census.peak = std::max(census.peak, ++census.live);
  JoinHandle<int> spawned = Spawn(Fib(n - 1, census));
  const int sum = co_await Fib(n - 2, census) + co_await spawned;
  --census.live;
  co_return sum;
}

TEST(WorkStealing, ForkJoinUsesMemoryByDepth) {
  Census census;
  EXPECT_EQ(WithWorkers(1).BlockOn(Fib(26, census)), 121'393);
  EXPECT_LT(census.peak, 2000);  // Breadth-first, it is over 100,000.
}

// std::this_thread::get_id may be assumed constant within one function.
[[gnu::noinline]] std::thread::id ThisThread() {
  static volatile int opaque = 0;
  return opaque == 0 ? std::this_thread::get_id() : std::thread::id();
}

TEST(WorkStealing, ShortTasksSpreadToEveryWorker) {
  WithWorkers(2).BlockOn([]() -> Async<void> {
    const std::thread::id first = ThisThread();
    std::atomic<bool> spread = false;
    TaskGroup<void> group;
    for (int i = 0; i < 10; ++i) {
      group.Spawn([&]() -> Async<void> {
        while (!spread && ThisThread() == first) co_await Yield();
        spread = true;
      });
    }
    co_await group.Join();
    EXPECT_TRUE(spread);
  });
}

// Link-time optimisation must not let a coroutine keep one thread's scope or
// pool across a suspension.
TEST(WorkStealing, ACoroutineThatChangesThreadSeesItsNewRuntimeState) {
  WithWorkers(2).BlockOn([]() -> Async<void> {
    Census census;
    for (int moves = 0; moves < 20;) {
      const std::thread::id before = ThisThread();
      std::atomic<bool> resumed = false;
      // It takes this worker until the parent has resumed, so on the other.
      auto blocker = Spawn([&]() -> Async<void> {
        while (!resumed) {
          std::this_thread::sleep_for(std::chrono::microseconds(50));
        }
        co_return;
      });
      co_await Yield();
      resumed = true;
      moves += ThisThread() != before ? 1 : 0;
      co_await blocker;
      EXPECT_EQ(co_await Spawn(Fib(1, census)), 1);
      co_await Sleep(absl::Microseconds(10));
    }
  });
}

}  // namespace
}  // namespace pollen
