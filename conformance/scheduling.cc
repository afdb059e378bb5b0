// Wakes (R2), fairness (R7), blocked workers (R8) and idleness (R9).

#include <sys/resource.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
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

TEST_P(Conformance, WakesDuringAPollCauseExactlyOneMore) {
  std::atomic<int> polls = 0;
  Waker kept;
  const auto handle = runtime().Spawn(PollFn([&](Context& cx) -> Poll<void> {
    if (polls == 0) {
      kept = cx.waker();
      std::thread([&] { kept.Wake(); }).join();
      kept.Wake();
      cx.waker().Wake();
      EXPECT_EQ(polls, 0) << "a wake ran the task inline";
    }
    ++polls;
    return Pending();
  }));
  BlockOn(Until([&] { return polls >= 2; }));
  BlockOn(Sleep(absl::Milliseconds(5)));
  EXPECT_EQ(polls, 2);
}

TEST_P(Conformance, NoWakeFromAnotherThreadIsLost) {
  std::vector<Probe> probes(1000);
  std::thread outsider([&] {
    for (Probe& probe : probes) {
      while (probe.polls() == 0) std::this_thread::yield();
      probe.Open();
    }
  });
  BlockOn([&]() -> Async<void> {
    for (Probe& probe : probes) co_await probe.Wait();
  });
  outsider.join();
  for (const Probe& probe : probes) ASSERT_EQ(probe.polls(), 2);
}

// Polls with a waker that must never be called, and then awaits it properly.
template <Future F>
Async<void> ExpectNewestWakerIsUsed(F future, std::function<void()> trigger) {
  const Waker stale =
      MakeWaker([] { ADD_FAILURE() << "the old waker was called"; });
  bool first = true;
  co_await PollFn([&](Context& cx) -> Poll<void> {
    if (!std::exchange(first, false)) {
      return future.poll(cx).is_ready() ? Ready() : Pending();
    }
    Context other = cx.WithWaker(stale);
    EXPECT_TRUE(future.poll(other).is_pending());
    EXPECT_TRUE(future.poll(cx).is_pending());
    trigger();
    return Pending();
  });
}

TEST_P(Conformance, ALeafCallsItsNewestWaker) {
  BlockOn([]() -> Async<void> {
    Probe gate;
    Connection link = co_await Connect();
    co_await ExpectNewestWakerIsUsed(Spawn(gate.Wait()), [&] { gate.Open(); });
    co_await ExpectNewestWakerIsUsed(link.stream.ReadChunk(),
                                     [&] { link.peer.Send("x"); });
    co_await ExpectNewestWakerIsUsed(Sleep(absl::Milliseconds(250)), [] {});
  });
}

// Each of these is always ready to run.
Async<void> WakeEachOther(std::array<Probe, 2>& pair, int self) {
  auto wait = pair[self].Wait();
  co_await PollFn([&](Context& cx) {
    const Poll<void> never = wait.poll(cx);
    pair[1 - self].waker().Wake();
    return never;
  });
}
Async<void> SpawnForEver() {
  while (true) co_await Spawn([]() -> Async<void> { co_return; }());
}
Async<void> SpawnASuccessor(TaskGroup<void>& group) {
  group.Spawn(SpawnASuccessor, std::ref(group));
  co_return;
}
Async<void> SleepForNoTime() {
  while (true) co_await Sleep(absl::ZeroDuration());
}
Async<void> TimeOutAtOnce() {
  while (true) (co_await Timeout(absl::ZeroDuration(), Never())).IgnoreError();
}
Async<void> FlushForEver(TcpStream& stream) {
  while (true) (co_await stream.Flush()).IgnoreError();
}

TEST_P(Conformance, AlwaysReadyTasksStarveNothing) {
  Runtime one_worker = NewRuntime(1);
  Probe from_outside;
  std::thread outsider([&] {
    EXPECT_TRUE(Eventually([&] { return from_outside.polls() > 0; }));
    from_outside.Open();
  });
  one_worker.BlockOn([&]() -> Async<void> {
    Connection link = co_await Connect();
    std::array<Probe, 2> pair;
    TaskGroup<void> older;
    for (int i = 0; i < 50; ++i) older.Spawn(Yield());
    TaskGroup<void> hogs;
    hogs.Spawn(WakeEachOther(pair, 0));
    hogs.Spawn(WakeEachOther(pair, 1));
    hogs.Spawn(SleepForNoTime());
    hogs.Spawn(TimeOutAtOnce());
    hogs.Spawn(FlushForEver(link.stream));
    hogs.Spawn(SpawnForEver());
    hogs.Spawn(SpawnASuccessor(hogs));
    co_await older.Join();
    co_await from_outside.Wait();
    auto read = Spawn(ReadExactly(link.stream, 1));
    co_await Until([&] { return pair[0].polls() > 10; });
    link.peer.Send("x");
    EXPECT_EQ(co_await read, "x");
  });
  outsider.join();
}

TEST_P(Conformance, AnAlwaysReadyFutureStillTimesOut) {
  Connection link = BlockOn(Connect());
  EXPECT_TRUE(
      IsTimeout(BlockOn(Timeout(absl::Milliseconds(2), SleepForNoTime()))));
  EXPECT_TRUE(IsTimeout(
      BlockOn(Timeout(absl::Milliseconds(2), FlushForEver(link.stream)))));
}

TEST_P(Conformance, ASpentBudgetHoldsThroughACombinatorsOwnWaker) {
  std::atomic<int> wakes = 0;
  const Waker waker = MakeWaker([&] { ++wakes; });
  Async<void> child = SleepForNoTime();
  BlockOn(PollFn([&](Context& cx) {
    Context derived = cx.WithWaker(waker);
    EXPECT_TRUE(child.poll(derived).is_pending());
    EXPECT_TRUE(child.poll(derived).is_pending());
    EXPECT_TRUE(cx.ShouldYield());
    return Ready();
  }));
  EXPECT_EQ(wakes, 2);
}

TEST_P(Conformance, ATaskSpawnedOrWokenByABlockedWorkerRuns) {
  if (!is_parallel()) GTEST_SKIP();
  BlockOn([]() -> Async<void> {
    Probe gate;
    const auto woken = Spawn(gate.Wait());
    co_await Until([&] { return gate.polls() > 0; });
    co_await Sleep(
        absl::Milliseconds(120));  // The other worker is fast asleep.
    gate.Open();
    EXPECT_TRUE(Eventually([&] { return woken.is_finished(); }));
    const auto spawned = Spawn(Yield());
    EXPECT_TRUE(Eventually([&] { return spawned.is_finished(); }));
  });
}

TEST_P(Conformance, TheTimersAndSocketsOfABlockedWorkerGoOn) {
  if (!is_parallel()) GTEST_SKIP();
  for (const bool other_is_busy : {false, true}) {
    JoinHandle<void> busy;
    if (other_is_busy) busy = runtime().Spawn(SleepForNoTime());
    BlockOn([&]() -> Async<void> {
      Connection link = co_await ConnectBusy();
      std::atomic<int> wakes = 0;
      const Waker waker = MakeWaker([&] { ++wakes; });
      // Both register with this very worker, which then blocks.
      auto timer = Sleep(absl::Milliseconds(1));
      auto read = link.stream.ReadChunk();
      co_await PollFn([&](Context& cx) {
        Context other = cx.WithWaker(waker);
        EXPECT_TRUE(timer.poll(other).is_pending());
        EXPECT_TRUE(read.poll(other).is_pending());
        return Ready();
      });
      link.peer.Send("x");
      EXPECT_TRUE(Eventually([&] { return wakes == 2; })) << wakes;
      EXPECT_EQ((co_await read).value().view(), "x");
    });
  }
}

TEST_P(Conformance, AConnectionKeepsWorkingAsItsTaskChangesWorker) {
  if (!is_parallel()) GTEST_SKIP();
  Connection link = BlockOn(ConnectBusy());
  const auto echo = runtime().Spawn(Echo(std::move(link.stream)));
  for (int round = 0; round < 8; ++round) {
    // Whichever worker this blocks, the other has to serve.
    BlockOn([&]() -> Async<void> {
      co_await Sleep(absl::Milliseconds(11));
      for (int i = 0; i < 5; ++i) {
        const std::string message = Pattern(10 + round * 5 + i);
        link.peer.Send(message);
        EXPECT_EQ(link.peer.Receive(message.size()), message);
      }
    });
  }
}

int64_t Wakeups() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_nvcsw;
}

TEST_P(Conformance, AnIdleRuntimeWakesNoThread) {
  EndRuntime();
  Runtime idle = NewRuntime(4, /*spin=*/absl::Microseconds(200));
  Connection link = idle.BlockOn(ConnectBusy());
  const auto echo = idle.Spawn(Echo(std::move(link.stream)));
  const auto timer = idle.Spawn(Sleep(absl::Hours(1)));
  Probe done;
  std::thread observer([&] {
    EXPECT_TRUE(Eventually([&] { return done.polls() > 0; }));
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
    const int64_t wakeups = Wakeups();
    const absl::Duration cpu = ProcessCpuTime();
    std::this_thread::sleep_for(std::chrono::milliseconds(150));
    // This thread slept once, and a sanitizer may have a thread of its own.
    EXPECT_LE(Wakeups() - wakeups, 5);
    EXPECT_LT(ProcessCpuTime() - cpu, absl::Milliseconds(30));
    done.Open();
  });
  idle.BlockOn(done.Wait());
  observer.join();
}

TEST_P(Conformance, ASpinningRuntimeServesTimersSocketsAndWakes) {
  Runtime spinning = NewRuntime(2, /*spin=*/absl::InfiniteDuration());
  Connection link = spinning.BlockOn(ConnectBusy());
  const auto echo = spinning.Spawn(Echo(std::move(link.stream)));
  Probe done;
  std::thread client([&] {
    link.peer.Send("ping");
    EXPECT_EQ(link.peer.Receive(4), "ping");
    done.Open();
  });
  spinning.BlockOn(done.Wait());
  client.join();
}

Async<void> Compute(absl::Duration duration) {
  for (const Instant end = Now() + duration; Now() < end;) {
  }
  co_return;
}

TEST_P(Conformance, AWorkerThatIsFedFromOutsideStillFiresTimers) {
  std::atomic<bool> fired = false;
  std::function<Async<void>(int)> job;
  Runtime one_worker = NewRuntime(1);
  // Each job has another thread queue the next, so no batch ever fills.
  job = [&](int left) -> Async<void> {
    if (fired) co_return;
    EXPECT_GT(left, 0) << "the timer was starved";
    co_await Compute(absl::Microseconds(10));
    if (left > 0) {
      std::thread([&] { one_worker.Spawn(job, left - 1).Detach(); }).join();
    }
  };
  one_worker.BlockOn([&]() -> Async<void> {
    for (int i = 0; i < 200; ++i) co_await Yield();  // Long batches.
    Spawn(job, 20'000).Detach();
    co_await Sleep(absl::Milliseconds(2));
    fired = true;
  });
}

TEST_P(Conformance, OldTasksAreNotBuriedUnderBurstsOfNewOnes) {
  NewRuntime(1).BlockOn([]() -> Async<void> {
    TaskGroup<void> old;
    for (int i = 0; i < 100; ++i) old.Spawn(Compute(absl::ZeroDuration()));
    int spawned = 0;
    for (unsigned round = 0; !old.empty() && spawned < 100'000; ++round) {
      TaskGroup<void> burst;
      for (unsigned i = 0; i <= round * 2'654'435'761U % 31; ++i, ++spawned) {
        burst.Spawn(Compute(absl::ZeroDuration()));
      }
      co_await burst.Join();
    }
    EXPECT_TRUE(old.empty()) << old.size();
  });
}

TEST_P(Conformance, ATaskThatSpawnsAndYieldsDoesNotOutrunItsChildren) {
  NewRuntime(1).BlockOn([]() -> Async<void> {
    TaskGroup<void> children;
    for (int round = 0; round < 100; ++round) {
      for (int i = 0; i < 16; ++i) {
        children.Spawn(Compute(absl::ZeroDuration()));
      }
      co_await Yield();
    }
    EXPECT_LE(children.size(), 32U);
  });
}

TEST_P(Conformance, ABlockOnReturnsWhileAnotherGoesOn) {
  Probe gate;
  std::thread server([&] { BlockOn(gate.Wait()); });
  EXPECT_TRUE(Eventually([&] { return gate.polls() > 0; }));
  BlockOn(Sleep(absl::Milliseconds(1)));
  gate.Open();
  server.join();
}

}  // namespace
}  // namespace pollen::conformance
