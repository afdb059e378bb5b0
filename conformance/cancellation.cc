// Cancelling tasks (R3, R4) and ending the runtime (R11).

#include <array>
#include <atomic>
#include <chrono>
#include <memory>
#include <optional>
#include <random>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/conformance/conformance.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"

namespace pollen::conformance {
namespace {

Async<void> Spin(
    std::shared_ptr<void> /*token*/,
    std::atomic<int>& polls) {  // NOLINT(performance-unnecessary-value-param)
  while (true) {
    ++polls;
    co_await Yield();
  }
}

TEST_P(Conformance, DroppingAHandleDestroysTheTaskAtOnce) {
  BlockOn([]() -> Async<void> {
    std::atomic<int> drops = 0;
    std::atomic<int> polls = 0;
    {
      const auto unstarted = Spawn(Hold(CountDrop(drops)));
    }
    EXPECT_EQ(drops, 1);
    {
      const auto parked = Spawn(Hold(CountDrop(drops)));
      const auto busy = Spawn(Spin(CountDrop(drops), polls));
      co_await Until([&] { return polls > 10; });
    }
    EXPECT_EQ(drops, 3);
    const int polls_at_drop = polls;
    co_await Sleep(absl::Milliseconds(2));
    EXPECT_EQ(polls, polls_at_drop);
  });
}

TEST_P(Conformance, DroppingAHandleWaitsForAPollOnAnotherThread) {
  std::atomic<bool> polling = false;
  std::atomic<bool> dropping = false;
  std::atomic<bool> poll_ended = false;
  std::atomic<bool> dropped = false;
  std::atomic<int> drops = 0;
  auto handle = runtime().Spawn([&, token = CountDrop(drops)]() -> Async<void> {
    polling = true;
    EXPECT_TRUE(Eventually([&] { return dropping.load(); }));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    poll_ended = true;
    co_await Never();
  });
  std::thread outsider([&] {
    EXPECT_TRUE(Eventually([&] { return polling.load(); }));
    dropping = true;
    handle = {};
    EXPECT_TRUE(poll_ended);
    EXPECT_EQ(drops, 1);
    dropped = true;
  });
  BlockOn(Until([&] { return dropped.load(); }));
  outsider.join();
}

TEST_P(Conformance, WithoutParallelismDestructorsNeverRunBesideATask) {
  if (is_parallel()) GTEST_SKIP();
  int unguarded = 0;  // ThreadSanitizer watches it too.
  std::atomic<bool> inside = false;
  std::atomic<bool> done = false;
  const auto exclusively = [&] {
    EXPECT_FALSE(inside.exchange(true));
    ++unguarded;
    std::this_thread::yield();
    inside = false;
  };
  std::thread outsider([&] {
    for (int i = 0; i < 200; ++i) {
      const auto handle = runtime().Spawn(
          Hold(std::shared_ptr<void>(nullptr, [&](void*) { exclusively(); })));
      if (i % 2 == 0) std::this_thread::yield();
    }
    done = true;
  });
  BlockOn([&]() -> Async<void> {
    do {
      exclusively();
      co_await Yield();
    } while (!done);
  });
  outsider.join();
  EXPECT_GT(unguarded, 200);
}

TEST_P(Conformance, TwoRuntimesCancelEachOthersTasksAtOnce) {
  Runtime other = NewRuntime();
  std::atomic<int> drops = 0;
  const auto churn = [&](Runtime& target) -> Async<void> {
    for (int i = 0; i < 300; ++i) {
      const auto handle = target.Spawn(Hold(CountDrop(drops)));
      if (i % 2 == 0) co_await Yield();
    }
  };
  std::thread thread([&] { other.BlockOn(churn(runtime())); });
  BlockOn(churn(other));
  thread.join();
  EXPECT_EQ(drops, 600);
}

TEST_P(Conformance, CancelAndStopEndATaskWithoutAResult) {
  BlockOn([]() -> Async<void> {
    std::atomic<int> drops = 0;
    auto cancelled = Spawn(Hold(CountDrop(drops)));
    auto stopped = Spawn(Hold(CountDrop(drops)));
    co_await Yield();
    cancelled.Cancel();
    EXPECT_TRUE(absl::IsCancelled(co_await cancelled.Result()));
    EXPECT_EQ(drops, 1);
    co_await stopped.Stop();
    EXPECT_EQ(drops, 2);
    EXPECT_TRUE((co_await Spawn(Yield()).Result()).ok());
  });
}

TEST_P(Conformance, ATaskThatDropsItsOwnHandleEndsAfterItsPoll) {
  std::atomic<int> drops = 0;
  Probe gate;
  JoinHandle<void> handle;
  handle = runtime().Spawn([&, token = CountDrop(drops)]() -> Async<void> {
    co_await gate.Wait();
    handle = {};
    EXPECT_EQ(drops, 0);
    co_await Yield();
    ADD_FAILURE() << "polled after it was cancelled";
  });
  gate.Open();
  BlockOn(Until([&] { return drops == 1; }));
}

TEST_P(Conformance, AGroupCancelsAllItsTasksAndWaits) {
  BlockOn([]() -> Async<void> {
    std::atomic<int> drops = 0;
    std::atomic<int> polls = 0;
    {
      TaskGroup<void> group;
      for (int i = 0; i < 20; ++i) group.Spawn(Hold(CountDrop(drops)));
      group.CancelAll();
      co_await group.Join();
      EXPECT_EQ(drops, 20);
      for (int i = 0; i < 20; ++i) group.Spawn(Spin(CountDrop(drops), polls));
      co_await Until([&] { return polls > 100; });
    }
    EXPECT_EQ(drops, 40);
  });
}

// Borrows `live` and its parent's locals, which ASan would see outlived.
Async<void> Tree(std::atomic<int>& live, int& parent_local, unsigned seed,
                 int depth) {
  ++live;
  const std::shared_ptr<void> leave(nullptr, [&](void*) {
    --live;
    parent_local = 1;
  });
  std::minstd_rand random(seed);
  std::array<int, 2> locals{};
  TaskGroup<void> group;
  JoinHandle<void> child;
  if (depth > 0) {
    group.Spawn(Tree(live, locals[0], random(), depth - 1));
    child = Spawn(Tree(live, locals[1], random(), depth - 1));
  }
  for (unsigned steps = random() % 8; steps > 0; --steps) {
    if (random() % 8 == 0) child.Cancel();
    if (random() % 4 == 0) co_await Sleep(absl::Microseconds(random() % 50));
    co_await Yield();
  }
}

TEST_P(Conformance, TreesCancelledAtRandomLeaveNothingRunning) {
  std::atomic<int> live = 0;
  const auto grow = [&](unsigned first_seed) {
    for (unsigned seed = first_seed; seed < first_seed + 100; ++seed) {
      int local = 0;
      const auto handle = runtime().Spawn(Tree(live, local, seed, 4));
      BlockOn(Sleep(absl::Microseconds(seed % 7 * 40)));
    }
  };
  std::thread thread(grow, 1000);
  grow(1);
  thread.join();
  EXPECT_EQ(live, 0);
}

TEST_P(Conformance, EndingTheRuntimeDestroysEveryTask) {
  std::atomic<int> drops = 0;
  std::atomic<int> polls = 0;
  runtime().Spawn(Hold(CountDrop(drops))).Detach();
  runtime().Spawn(Spin(CountDrop(drops), polls)).Detach();
  runtime()
      .Spawn([token = CountDrop(drops)] { return Sleep(absl::Hours(1)); })
      .Detach();
  auto kept = runtime().Spawn(Hold(CountDrop(drops)));
  BlockOn(Until([&] { return polls > 10; }));
  runtime().Spawn(Hold(CountDrop(drops))).Detach();  // Perhaps never polled.
  EndRuntime();
  EXPECT_EQ(drops, 5);
  EXPECT_TRUE(absl::IsCancelled(NewRuntime().BlockOn(kept.Result())));
}

TEST_P(Conformance, ATaskSpawnedDuringShutdownIsNeverPolled) {
  std::atomic<int> drops = 0;
  std::atomic<int> polls = 0;
  const auto spawn = [&](void*) {
    Spawn(Spin(CountDrop(drops), polls)).Detach();
  };
  runtime().Spawn(Hold(std::shared_ptr<void>(nullptr, spawn))).Detach();
  EndRuntime();
  EXPECT_EQ(drops, 1);
  EXPECT_EQ(polls, 0);
}

TEST_P(Conformance, WakesAndDropsRaceSafelyWithTheEndOfTheRuntime) {
  for (int round = 0; round < 30; ++round) {
    std::optional<Runtime> doomed = NewRuntime();
    Probe probe;
    std::atomic<int> drops = 0;
    std::atomic<bool> started = false;
    doomed->Spawn(probe.Wait()).Detach();
    doomed->BlockOn(Until([&] { return probe.polls() > 0; }));
    std::vector<JoinHandle<void>> handles(20);
    for (auto& handle : handles) handle = doomed->Spawn(Hold(CountDrop(drops)));
    std::thread outsider([&, waker = probe.waker()] {
      started = true;
      for (auto& handle : handles) {
        waker.Wake();
        handle = {};
      }
    });
    while (!started) std::this_thread::yield();
    doomed.reset();
    EXPECT_EQ(drops, 20);
    outsider.join();
    const int polls = probe.polls();
    probe.Open();
    EXPECT_EQ(probe.polls(), polls);
  }
}

TEST_P(Conformance, ATaskEndsAnotherRuntimeWhoseTaskIsDroppingOneOfOurs) {
  BlockOn([]() -> Async<void> {
    std::atomic<int> drops = 0;
    std::atomic<bool> started = false;
    JoinHandle<void> ours = Spawn(Hold(CountDrop(drops)));
    {
      Runtime other = MakeRuntime({.threads = 1}).value();
      other
          .Spawn([&]() -> Async<void> {
            started = true;
            ours = {};
            co_return;
          })
          .Detach();
      EXPECT_TRUE(Eventually([&] { return started.load(); }));
    }
    EXPECT_EQ(drops, 1);
    co_return;
  });
}

}  // namespace
}  // namespace pollen::conformance
