// A group's limit, Canceller, TaskLocal, OnCancel and RuntimeHandle.

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <stdexcept>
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

TEST_P(Conformance, AGroupWithALimitStartsTheRestInOrderAsRoomAppears) {
  BlockOn([]() -> Async<void> {
    std::vector<Probe> gates(5);
    TaskGroup<void> group(2);
    for (Probe& gate : gates) group.Spawn(gate.Wait());
    EXPECT_EQ(group.size(), 5);
    auto room = group.WaitForRoom();
    for (size_t i = 0; i < 3; ++i) {
      co_await Until([&] { return gates[i + 1].polls() > 0; });
      co_await Spawn(Yield());
      EXPECT_EQ(gates[i + 2].polls(), 0);
      EXPECT_FALSE(co_await PollOnce(room));
      gates[i].Open();
    }
    gates[4].Open();
    co_await room;
    for (int i = 0; i < 4; ++i) EXPECT_TRUE(group.TryNext());
    EXPECT_FALSE(group.TryNext());
    gates[3].Open();
    co_await group.Join();
    EXPECT_TRUE(group.empty());
  });
}

TEST_P(Conformance,
       TasksOverALimitAreDestroyedUnpolledWithTheirGroupOrRuntime) {
  std::atomic<int> drops = 0;
  Probe unpolled;
  TaskGroup<void> outlives_runtime(1);
  const auto fill = [&](TaskGroup<void>& group) {
    group.Spawn(Never());
    group.Spawn(unpolled.Wait());
    group.Spawn(Hold(CountDrop(drops)));
  };
  BlockOn([&]() -> Async<void> {
    {
      TaskGroup<void> dropped(1);
      fill(dropped);
    }
    EXPECT_EQ(drops, 1);
    TaskGroup<void> cancelled(1);
    fill(cancelled);
    cancelled.CancelAll();
    co_await cancelled.Join();
    EXPECT_EQ(drops, 2);
    co_await cancelled.WaitForRoom();
    fill(outlives_runtime);
  });
  EndRuntime();
  EXPECT_EQ(drops, 3);
  EXPECT_EQ(unpolled.polls(), 0);
  EXPECT_DEATH(TaskGroup<int>(0), "limit of zero");
}

TEST_P(Conformance, ACancellerReachesADetachedTaskAndOutlivesIt) {
  std::atomic<int> drops = 0;
  JoinHandle<void> handle = runtime().Spawn(Hold(CountDrop(drops)));
  const Canceller canceller = handle.canceller();
  handle.Detach();
  EXPECT_FALSE(canceller.is_finished());
  std::thread([canceller] { canceller.Cancel(); }).join();
  BlockOn(Until([&] { return canceller.is_finished(); }));
  EXPECT_EQ(drops, 1);
  EndRuntime();
  canceller.Cancel();
}

constinit TaskLocal<int> number;
constinit TaskLocal<std::shared_ptr<void>> resource;

int Number() { return number.Get() == nullptr ? -1 : *number.Get(); }

Async<int> NumberLater() {
  co_await Sleep(absl::Microseconds(100));
  co_return Number();
}

TEST_P(Conformance, ATaskLocalIsSetForOneBranchAndAnInnerOneHidesIt) {
  const auto [one, none, inner, other_key] =
      BlockOn(Join(number.With(1, NumberLater()), NumberLater(),
                   number.With(2, number.With(3, NumberLater())),
                   number.With(4, resource.With(nullptr, NumberLater()))));
  EXPECT_EQ(one, 1);
  EXPECT_EQ(none, -1);
  EXPECT_EQ(inner, 3);
  EXPECT_EQ(other_key, 4);
  EXPECT_EQ(Number(), -1);
}

TEST_P(Conformance, ChildrenInheritTaskLocalsUnlessSpawnedThroughTheRuntime) {
  const auto parent = []() -> Async<JoinHandle<int>> {
    TaskGroup<int> group;
    group.Spawn(NumberLater());
    EXPECT_EQ(co_await group.Next(), 7);
    EXPECT_EQ(co_await SpawnBlocking(Number), 7);
    EXPECT_EQ(co_await number.Call(8, [] { return Spawn(NumberLater()); }), 8);
    EXPECT_EQ(co_await RuntimeHandle::Current().Spawn(NumberLater()), -1);
    co_return Spawn(NumberLater());
  };
  std::atomic<int> drops = 0;
  JoinHandle<int> orphan =
      BlockOn(number.With(7, resource.With(CountDrop(drops), parent())));
  BlockOn(Until([&] { return orphan.is_finished(); }));
  EXPECT_EQ(drops, 1);
  EXPECT_EQ(BlockOn(orphan), 7);
  EXPECT_EQ(BlockOn([] { return SpawnBlocking(Number); }), -1);
}

TEST_P(Conformance, ADestructorSeesItsOwnTaskLocalsNotThoseOfWhoeverDropsIt) {
  std::vector<int> seen;
  const auto note = [&seen] {
    return Hold({nullptr, [&seen](void*) { seen.push_back(Number()); }});
  };
  JoinHandle<void> without = runtime().Spawn(note());
  JoinHandle<void> with = runtime().Spawn(number.With(1, note()));
  const auto drop = [&]() -> Async<void> {
    co_await Yield();
    without = {};
    with = {};
  };
  BlockOn(number.With(2, drop()));
  EXPECT_EQ(seen, std::vector({-1, 1}));
}

enum class Exit { kReturn, kThrow, kDismiss, kCancel };

Async<void> Guarded(Exit exit, Sender<int> cleaned) {
  OnCancel guard([cleaned = std::move(cleaned)]() -> Async<absl::Status> {
    co_return co_await cleaned.Send(co_await NumberLater());
  });
  if (exit == Exit::kReturn) co_return;
  if (exit == Exit::kThrow) throw std::runtime_error("thrown");
  if (exit == Exit::kDismiss) guard.Dismiss();
  co_await Never();
}

TEST_P(Conformance, OnCancelSpawnsItsCleanUpOnlyForACancellation) {
  const auto clean_up_after = [](Exit exit) -> Async<std::optional<int>> {
    auto [tx, rx] = MakeChannel<int>(1);
    try {
      co_await Select(number.With(5, Guarded(exit, std::move(tx))), Yield());
    } catch (const std::runtime_error&) {
      EXPECT_EQ(exit, Exit::kThrow);
    }
    co_return co_await rx.Recv();
  };
  EXPECT_EQ(BlockOn(clean_up_after(Exit::kCancel)), 5);
  for (const Exit exit : {Exit::kReturn, Exit::kThrow, Exit::kDismiss}) {
    EXPECT_EQ(BlockOn(clean_up_after(exit)), std::nullopt);
  }
}

TEST_P(Conformance, ShutdownWaitsForACleanUpAndOneThatIsSkippedIsReported) {
  ErrorLog log;
  auto [tx, rx] = MakeChannel<int>(2);
  const auto start = [&out = tx](Runtime& runtime) {
    auto [polled, started] = MakeOneshot<int>();
    auto handle = runtime.Spawn(Join(
        Guarded(Exit::kCancel, out),
        PollFn([polled = std::move(polled)](Context&) { return Ready(); })));
    runtime.BlockOn(std::move(started));
    return handle;
  };
  (void)start(runtime());  // Dropped from outside the runtime.
  EXPECT_TRUE(runtime().Shutdown(kHang).ok());
  EXPECT_EQ(rx.size(), 1);
  EXPECT_TRUE(log.errors().empty());

  {
    Runtime ended = NewRuntime();
    start(ended).Detach();
  }
  EXPECT_EQ(rx.size(), 1);
  ASSERT_EQ(log.errors().size(), 1);
  EXPECT_TRUE(absl::IsCancelled(log.errors()[0].status));
}

TEST_P(Conformance, AHandleSpawnsFromAnyThreadUntilItsRuntimeEnds) {
  EXPECT_FALSE(RuntimeHandle::TryCurrent().has_value());
  EXPECT_DEATH(RuntimeHandle::Current(), "outside a runtime");
  const RuntimeHandle handle = runtime().handle();
  std::atomic<int> ran = 0;
  std::atomic<int> drops = 0;
  std::atomic<bool> ended = false;
  int spawned = 0;
  const auto task = [&](const std::shared_ptr<void>& /*token*/) -> Async<void> {
    EXPECT_EQ(RuntimeHandle::Current(), handle);
    ++ran;
    co_await Never();
  };
  std::thread spawner([&] {
    for (; !ended; ++spawned) {
      handle.Spawn(task, CountDrop(drops)).Detach();
      std::this_thread::yield();
    }
  });
  BlockOn(Until([&] { return ran > 20; }));
  EndRuntime();
  ended = true;
  spawner.join();
  EXPECT_EQ(drops, spawned);

  JoinHandle<void> refused = handle.Spawn(task, CountDrop(drops));
  EXPECT_EQ(drops, spawned + 1);
  EXPECT_TRUE(absl::IsCancelled(BlockingWait(refused.Result())));
}

}  // namespace
}  // namespace pollen::conformance
