// Spawning, joining and grouping tasks, and where their errors go.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <source_location>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/conformance/conformance.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"

namespace pollen::conformance {
namespace {

using ::testing::HasSubstr;
using ::testing::UnorderedElementsAre;

Async<int> Later(int value) {
  co_await Yield();
  co_return value;
}

Async<std::string> Twice(const std::string& text) {
  co_await Yield();
  co_return text + text;
}

Async<absl::Status> Fail() { co_return absl::DataLossError("torn page"); }

Async<int> Throw() {
  co_await Yield();
  throw std::runtime_error("out of honey");
}

TEST_P(Conformance, ATaskGivesAMoveOnlyResult) {
  const auto make = []() -> Async<std::unique_ptr<int>> {
    co_return std::make_unique<int>(co_await Spawn(Later(7)));
  };
  EXPECT_EQ(*BlockOn(runtime().Spawn(make())), 7);
}

TEST_P(Conformance, SpawnOwnsItsFunctionAndArguments) {
  struct Counter {
    Async<int> Add(const std::string& text) const {
      co_await Yield();
      co_return base + static_cast<int>(text.size());
    }
    int base;
  };
  BlockOn([]() -> Async<void> {
    constexpr const char* kLong = "long enough to live on the heap";
    auto literal = Spawn(Twice, kLong);
    auto lambda = Spawn([text = std::string(kLong)]() -> Async<std::string> {
      co_await Yield();
      co_return text;
    });
    auto method =
        Spawn(&Counter::Add, std::make_unique<Counter>(Counter{100}), kLong);
    int borrowed = 1;
    auto many = Spawn(
        [](int& out, auto... terms) -> Async<void> {
          out += co_await Later((terms + ...));
        },
        std::ref(borrowed), 1, 2, 3, 4, 5, 6, 7);
    EXPECT_EQ(co_await literal, std::string(kLong) + kLong);
    EXPECT_EQ(co_await lambda, kLong);
    EXPECT_EQ(co_await method, 131);
    co_await many;
    EXPECT_EQ(borrowed, 29);
  });
}

TEST_P(Conformance, AnOverAlignedFutureIsAligned) {
  struct alignas(256) Aligned {
    using Output = uintptr_t;
    Poll<uintptr_t> poll(Context& /*cx*/) {
      return Ready(reinterpret_cast<uintptr_t>(this));
    }
  };
  EXPECT_EQ(BlockOn(runtime().Spawn(Aligned())) % 256, 0U);
}

TEST_P(Conformance, AFinishedTaskFreesItsArgumentsBeforeItIsJoined) {
  std::atomic<int> drops = 0;
  auto handle = runtime().Spawn(
      [](const std::shared_ptr<void>&) { return Later(1); }, CountDrop(drops));
  const auto by_hand = runtime().Spawn(
      PollFn([token = CountDrop(drops)](Context&) { return Ready(); }));
  BlockOn(Until([&] { return handle.is_finished() && by_hand.is_finished(); }));
  EXPECT_EQ(drops, 2);
  EXPECT_EQ(handle.BlockingGet(), 1);
}

TEST_P(Conformance, AnExceptionTravelsThroughHandlesAndBlockOn) {
  ErrorLog log;
  EXPECT_THROW(
      BlockOn([]() -> Async<int> { co_return co_await Spawn(Throw()); }),
      std::runtime_error);
  EXPECT_EQ(BlockOn(Later(2)), 2);
  EXPECT_TRUE(log.errors().empty());
}

TEST_P(Conformance, ErrorsThatNobodyReceivesAreReportedWithTheSpawnSite) {
  ErrorLog log;
  const uint32_t line = std::source_location::current().line();
  runtime().Spawn(Throw).Detach();
  BlockOn(Until([&] { return log.errors().size() == 1; }));
  BlockOn([]() -> Async<void> {
    EXPECT_FALSE((co_await Spawn(Fail())).ok());  // Received.
    const auto unread = Spawn(Fail());
    co_await Until([&] { return unread.is_finished(); });
  });
  const std::vector<TaskError> errors = log.errors();
  ASSERT_EQ(errors.size(), 2U);
  EXPECT_THAT(errors[0].status.message(), HasSubstr("out of honey"));
  EXPECT_TRUE(errors[0].exception);
  EXPECT_EQ(errors[0].spawn_site.line(), line + 1);
  EXPECT_EQ(errors[1].status, absl::DataLossError("torn page"));
}

TEST_P(Conformance, ABurstOfTasksAllRun) {
  BlockOn([]() -> Async<void> {
    constexpr int kTasks = 20'000;  // Past any fixed queue.
    std::vector<JoinHandle<int>> handles;
    handles.reserve(kTasks);
    for (int i = 0; i < kTasks; ++i) handles.push_back(Spawn(Later(i)));
    int in_place = 0;
    for (int i = 0; i < kTasks; ++i) {
      in_place += co_await handles[i] == i ? 1 : 0;
    }
    EXPECT_EQ(in_place, kTasks);
  });
}

TEST_P(Conformance, AGroupGivesResultsAsTheyFinish) {
  BlockOn([]() -> Async<void> {
    Probe gate;
    TaskGroup<int> group;
    group.Spawn([&]() -> Async<int> {
      co_await gate.Wait();
      co_return 1;
    });
    group.Spawn(Later(2));
    EXPECT_EQ(group.size(), 2U);
    EXPECT_EQ(co_await group.Next(), 2);
    EXPECT_TRUE(IsTimeout(
        (co_await Timeout(absl::Milliseconds(1), group.Next())).status()));
    gate.Open();
    EXPECT_EQ(co_await group.Next(), 1);
    EXPECT_EQ(co_await group.Next(), std::nullopt);
  });
}

TEST_P(Conformance, AGroupKeepsItsOtherResultsWhenOneTaskThrows) {
  BlockOn([]() -> Async<void> {
    TaskGroup<int> group;
    group.Spawn(Later(1));
    group.Spawn(Throw());
    group.Spawn(Later(3));
    EXPECT_THROW(co_await group.Join(), std::runtime_error);
    const std::vector<int> rest = co_await group.Join();
    EXPECT_THAT(rest, UnorderedElementsAre(1, 3));
    EXPECT_TRUE(group.empty());
  });
}

TEST_P(Conformance, AVoidGroupFreesTasksUnaskedAndReportsTheirErrors) {
  ErrorLog log;
  BlockOn([&]() -> Async<void> {
    TaskGroup<void> group;
    group.Spawn(Later(1));
    group.Spawn(Fail());
    co_await Until([&] { return group.empty(); });
    EXPECT_EQ(log.errors().size(), 1U);
    int ended = 0;
    while (co_await group.Next()) ++ended;
    EXPECT_EQ(ended, 2);
  });
}

Async<void> Branch(TaskGroup<void>& group, std::atomic<int>& leaves,
                   int depth) {
  if (depth == 0) ++leaves;
  for (int i = 0; depth > 0 && i < 2; ++i) {
    group.Spawn(Branch(group, leaves, depth - 1));
  }
  co_return;
}

TEST_P(Conformance, JoinWaitsForTasksThatChildrenAdd) {
  BlockOn([]() -> Async<void> {
    std::atomic<int> leaves = 0;
    TaskGroup<void> group;
    group.Spawn(Branch(group, leaves, 9));
    co_await group.Join();
    EXPECT_EQ(leaves, 512);
  });
}

TEST_P(Conformance, TwoRuntimesAwaitEachOthersTasks) {
  Runtime other =
      MakeRuntime({.executor = is_parallel() ? "work_stealing" : "thread_pool",
                   .threads = 1})
          .value();
  const auto there = [&]() -> Async<int> {
    co_await Sleep(absl::Microseconds(100));
    co_return co_await runtime().Spawn(Later(20)) + 1;
  };
  EXPECT_EQ(BlockOn([&]() -> Async<int> {
              co_return co_await other.Spawn(there) * 2;
            }),
            42);
}

}  // namespace
}  // namespace pollen::conformance
