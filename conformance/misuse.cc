// Mistakes stop the program with a message that names them (R12).

#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/conformance/conformance.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"

namespace pollen::conformance {
namespace {

Async<void> TakeReference(const std::string& /*text*/) { co_return; }
Async<void> TakeView(std::string_view /*text*/) { co_return; }

TEST_P(Conformance, SpawnOutsideARuntimeIsNamed) {
  EXPECT_DEATH(Spawn(Yield()).Detach(), "misuse.cc:.*outside a runtime");
}

TEST_P(Conformance, BlockingInsideATaskIsNamed) {
  EXPECT_DEATH(BlockOn([&]() -> Async<void> { co_return BlockOn(Yield()); }),
               "BlockOn was called inside a task");
  EXPECT_DEATH(
      BlockOn([]() -> Async<void> { co_return Spawn(Yield()).BlockingGet(); }),
      "BlockingGet was called inside a task");
  EXPECT_DEATH(BlockOn([]() -> Async<void> {
                 co_return (void) MakeChannel<int>(1).receiver.BlockingRecv();
               }),
               "BlockingRecv was called inside a task");
}

TEST_P(Conformance, AwaitingAHandleWithNoResultIsNamed) {
  auto handle = runtime().Spawn(Yield());
  BlockOn(handle);
  EXPECT_DEATH(BlockOn(handle),
               "JoinHandle was polled after it returned Ready");
  handle = runtime().Spawn(Never());
  handle.Cancel();
  EXPECT_DEATH(BlockOn(handle), "cancelled.*Result");
}

TEST_P(Conformance, PendingWithoutAWakerIsNamedInDebugBuilds) {
#ifdef NDEBUG
  GTEST_SKIP();
#endif
  EXPECT_DEATH(
      BlockOn(PollFn([](Context&) -> Poll<void> { return Pending(); })),
      "Pending without keeping its waker");
}

TEST_P(Conformance, SpawningACoroutineThatMayDangleIsNamed) {
  EXPECT_DEATH(runtime().Spawn(TakeReference("temporary")).Detach(),
               "Spawn\\(fn, args");
  EXPECT_DEATH(runtime().Spawn(Timeout(kHang, TakeView("view"))).Detach(),
               "Spawn\\(fn, args");
}

TEST_P(Conformance, ACycleOfWaitsIsNamed) {
  const auto cycle = [&] {
    Probe gate;
    JoinHandle<void> first;
    first = runtime().Spawn([&]() -> Async<void> {
      co_await gate.Wait();
      const auto owner = Spawn([handle = std::move(first)] { return Never(); });
    });
    gate.Open();
    BlockOn(Sleep(kHang));
  };
  EXPECT_DEATH(cycle(), "waiting for each other");
}

TEST_P(Conformance, EndingARuntimeFromItsOwnTaskIsNamed) {
  EXPECT_DEATH(BlockOn([&]() -> Async<void> { co_return EndRuntime(); }),
               "destroyed by one of its own tasks");
  EXPECT_DEATH(BlockOn([&] { return SpawnBlocking([&] { EndRuntime(); }); }),
               "destroyed by one of its own tasks");
}

TEST_P(Conformance, ShutdownBesideABlockOnIsNamed) {
  const auto beside = [&]() -> Async<void> {
    co_return std::thread([&] {
      runtime().Shutdown(kHang).IgnoreError();
    }).join();
  };
  EXPECT_DEATH(BlockOn(beside), "another thread was in its BlockOn");
}

TEST_P(Conformance, DroppingASocketUnderItsOperationIsNamed) {
  const auto drop = []() -> Async<void> {
    Connection link = co_await Connect();
    auto read = link.stream.ReadChunk();
    co_await PollOnce(read);
    const TcpStream dropped = std::move(link.stream);
  };
  EXPECT_DEATH(BlockOn(drop), "socket was destroyed while an operation");
}

}  // namespace
}  // namespace pollen::conformance
