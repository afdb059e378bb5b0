// SpawnBlocking, and Runtime::Shutdown.

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/conformance/conformance.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"

namespace pollen::conformance {
namespace {

using ::testing::ContainsRegex;

// Makes jobs that block until it is destroyed or opened.
class Jam {
 public:
  ~Jam() { Open(); }

  auto Job() {
    return [state = state_] {
      ++state->started;
      BlockingWait(state->open.Cancelled());
      ++state->finished;
    };
  }
  void Open() const { state_->open.Cancel(); }

  int started() const { return state_->started; }
  int finished() const { return state_->finished; }

 private:
  struct State {
    CancellationToken open;
    std::atomic<int> started = 0;
    std::atomic<int> finished = 0;
  };

  const std::shared_ptr<State> state_ = std::make_shared<State>();
};

TEST_P(Conformance, AJobGivesItsResultOrExceptionAndFreesItsInputsFirst) {
  BlockOn([]() -> Async<void> {
    std::atomic<int> drops = 0;
    auto job = SpawnBlocking(
        [token = CountDrop(drops), box = std::make_unique<int>(3)]() mutable {
          return std::move(box);
        });
    EXPECT_EQ(*co_await job, 3);
    EXPECT_EQ(drops, 1);
    auto throws = SpawnBlocking([] { throw std::runtime_error("thrown"); });
    EXPECT_THROW(co_await throws, std::runtime_error);
  });
  EXPECT_DEATH(SpawnBlocking([] {}).Detach(), "outside a runtime");
}

TEST_P(Conformance, JobsGetThreadsUpToTheLimitAndTheRestWaitInOrder) {
  EXPECT_TRUE(absl::IsInvalidArgument(runtime().SetBlockingThreads(0)));
  ASSERT_TRUE(runtime().SetBlockingThreads(5).ok());
  BlockOn([]() -> Async<void> {
    Jam four;
    Jam fifth;
    for (int i = 0; i < 4; ++i) SpawnBlocking(four.Job()).Detach();
    SpawnBlocking(fifth.Job()).Detach();
    std::vector<int> order;
    std::vector<JoinHandle<void>> queued(3);
    for (int i = 0; i < 3; ++i) {
      queued[i] = SpawnBlocking([&order, i] { order.push_back(i); });
    }
    co_await Until([&] { return four.started() + fifth.started() == 5; });
    EXPECT_TRUE(IsTimeout(co_await Timeout(absl::Milliseconds(2), queued[0])));
    fifth.Open();
    co_await JoinAll(std::move(queued));
    EXPECT_EQ(order, std::vector({0, 1, 2}));
  });
}

TEST_P(Conformance, LoweringTheLimitUnderIdleThreadsStrandsNoJob) {
  BlockOn([&]() -> Async<void> {
    Jam jam;
    std::vector<JoinHandle<void>> jobs(4);
    for (JoinHandle<void>& job : jobs) job = SpawnBlocking(jam.Job());
    co_await Until([&] { return jam.started() == 4; });
    jam.Open();
    co_await JoinAll(std::move(jobs));
    co_await Sleep(absl::Milliseconds(2));
    EXPECT_TRUE(runtime().SetBlockingThreads(2).ok());
    EXPECT_TRUE((co_await Timeout(kHang, SpawnBlocking([] {}))).ok());
  });
}

TEST_P(Conformance, AnIdleJobThreadEndsAndAnotherStartsWhenNeeded) {
  std::atomic<int> ended = 0;
  const auto job = [&ended] {
    static thread_local std::shared_ptr<void> token;
    token = CountDrop(ended);
  };
  for (const int round : {1, 2}) {
    BlockOn([&] { return SpawnBlocking(job); });
    EXPECT_TRUE(Eventually([&] { return ended == round; }));
  }
}

TEST_P(Conformance, DroppingAJobNeverWaitsAndOneThatHadNotStartedNeverDoes) {
  ErrorLog log;
  Jam jam;
  ASSERT_TRUE(runtime().SetBlockingThreads(1).ok());
  BlockOn([&]() -> Async<void> {
    std::atomic<int> drops = 0;
    {
      const auto running = SpawnBlocking([block = jam.Job()] {
        block();
        return absl::DataLossError("nobody will see this");
      });
      const auto queued = SpawnBlocking(
          [block = jam.Job(), token = CountDrop(drops)] { block(); });
      co_await Until([&] { return jam.started() == 1; });
    }
    EXPECT_EQ(drops, 1);
    auto cancelled = SpawnBlocking(jam.Job());
    cancelled.Cancel();
    EXPECT_TRUE(cancelled.is_finished());
    EXPECT_TRUE(absl::IsCancelled(co_await cancelled.Result()));
    jam.Open();
    co_await SpawnBlocking([] {});
  });
  EXPECT_EQ(jam.started(), 1);
  ASSERT_EQ(log.errors().size(), 1);
  EXPECT_TRUE(absl::IsDataLoss(log.errors()[0].status));
}

TEST_P(Conformance, DroppingARuntimeEndsItsTasksThenWaitsForItsJobs) {
  std::atomic<bool> started = false;
  std::atomic<bool> finished = false;
  BlockOn([&]() -> Async<void> {
    auto [tx, rx] = MakeChannel<int>(1);
    Spawn([keeps_open = std::move(tx)] { return Never(); }).Detach();
    SpawnBlocking([&, in = std::move(rx)] {
      started = true;
      in.BlockingRecv();
      absl::SleepFor(absl::Milliseconds(5));
      finished = true;
    }).Detach();
    co_await Until([&] { return started.load(); });
  });
  EndRuntime();
  EXPECT_TRUE(finished);
}

TEST_P(Conformance, DroppingARuntimeStillRunsDetachedJobsThatAreQueued) {
  ASSERT_TRUE(runtime().SetBlockingThreads(1).ok());
  const RuntimeHandle handle = runtime().handle();
  absl::Status outlasted;
  bool ran = false;
  handle
      .SpawnBlocking([&outlasted] {
        outlasted = RuntimeHandle::Current().Spawn(Never()).BlockingResult();
        absl::SleepFor(absl::Milliseconds(5));
      })
      .Detach();
  handle.SpawnBlocking([&ran] { ran = true; }).Detach();
  EndRuntime();
  EXPECT_TRUE(absl::IsCancelled(outlasted));
  EXPECT_TRUE(ran);
  EXPECT_TRUE(absl::IsCancelled(handle.SpawnBlocking([] {}).BlockingResult()));
}

TEST_P(Conformance, ShutdownsDeadlineDoesNotQueueBehindBusyTasks) {
  constexpr int kTasks = 2000;
  std::atomic<int> polls = 0;
  const auto slow = [&polls]() -> Async<void> {
    ++polls;
    co_return absl::SleepFor(absl::Milliseconds(5));
  };
  for (int i = 0; i < kTasks; ++i) runtime().Spawn(slow).Detach();
  EXPECT_FALSE(runtime().Shutdown(absl::Milliseconds(1)).ok());
  EXPECT_LT(polls, kTasks);
}

// Tasks start jobs that start tasks, and nothing holds a handle.
Async<void> Relay(int legs, std::atomic<bool>& finished) {
  if (legs % 4 == 0) co_await Sleep(absl::Microseconds(100));
  finished = legs == 0;
  if (legs == 0) co_return;
  SpawnBlocking([legs, &finished] {
    RuntimeHandle::Current().Spawn(Relay(legs - 1, finished)).Detach();
  }).Detach();
}

TEST_P(Conformance, ShutdownReturnsOnceEverythingHasFinishedByItself) {
  std::atomic<bool> finished = false;
  (void)runtime().Spawn(Never());  // Dropped, so not to be waited for.
  runtime().Spawn(Relay(50, finished)).Detach();
  EXPECT_TRUE(runtime().Shutdown(absl::InfiniteDuration()).ok());
  EXPECT_TRUE(finished);

  EXPECT_TRUE(runtime().Shutdown(kHang).ok());
  EXPECT_TRUE(
      absl::IsCancelled(BlockingWait(runtime().Spawn(Yield()).Result())));
  EXPECT_DEATH(BlockOn(Yield()), "shut down");
}

TEST_P(Conformance, ShutdownDoesNotWaitForAStuckJobAndNamesWhatIsLeft) {
  for (const auto grace : {absl::Milliseconds(5), -absl::InfiniteDuration()}) {
    Jam jam;
    std::atomic<int> drops = 0;
    Runtime runtime = NewRuntime();
    ASSERT_TRUE(runtime.SetBlockingThreads(1).ok());
    for (int i = 0; i < 3; ++i) runtime.Spawn(Hold(CountDrop(drops))).Detach();
    JoinHandle<void> stuck = runtime.BlockOn([&]() -> Async<JoinHandle<void>> {
      JoinHandle<void> first = SpawnBlocking(jam.Job());
      SpawnBlocking(jam.Job()).Detach();
      co_await Until([&] { return jam.started() == 1; });
      co_return first;
    });

    const Instant start = Now();
    const absl::Status status = runtime.Shutdown(grace);
    EXPECT_GE(Now() - start, grace);
    EXPECT_TRUE(absl::IsDeadlineExceeded(status));
    EXPECT_THAT(
        std::string(status.message()),
        ContainsRegex(
            "tasks cancelled: 3 spawned at [^ ]*jobs.cc:[0-9]+; "
            "blocking jobs never started: 1 spawned at [^ ]*jobs.cc:[0-9]+; "
            "blocking jobs still running: 1 spawned at [^ ]*jobs.cc:[0-9]+$"));
    EXPECT_EQ(drops, 3);
    EXPECT_EQ(jam.finished(), 0);
    jam.Open();
    stuck.BlockingGet();
    EXPECT_EQ(jam.finished(), 1);
  }
}

TEST_P(Conformance, AJobWaitsUntilAThreadCanStart) {
#ifdef __GLIBC__
  ErrorLog log;
  pthread_attr_t usual;
  pthread_attr_t impossible;
  ASSERT_EQ(::pthread_getattr_default_np(&usual), 0);
  ::pthread_attr_init(&impossible);
  ::pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  ASSERT_EQ(::pthread_setattr_default_np(&impossible), 0);
  BlockOn([&]() -> Async<void> {
    JoinHandle<int> job = SpawnBlocking([] { return 1; });
    EXPECT_TRUE(
        IsTimeout((co_await Timeout(absl::Milliseconds(15), job)).status()));
    ::pthread_setattr_default_np(&usual);
    EXPECT_EQ(co_await job, 1);
  });
  ASSERT_EQ(log.errors().size(), 1);
  EXPECT_THAT(log.errors()[0].status.ToString(), ContainsRegex("cannot start"));
#else
  GTEST_SKIP() << "only glibc can be made to refuse a thread";
#endif
}

}  // namespace
}  // namespace pollen::conformance
