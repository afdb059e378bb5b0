// Combinators, streams, channels and locks among real tasks and threads: they
// are fair (R7), and lose nothing when cancelled (R5).

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/conformance/conformance.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"

namespace pollen::conformance {
namespace {

// A channel that is always ready, as long as Refill follows each receive.
struct Endless {
  Endless() { Refill(); }
  void Refill() const { ends.sender.TrySend(0).IgnoreError(); }
  Future auto Recv() const { return ends.receiver.Recv(); }

  const Channel<int> ends = MakeChannel<int>(1);
};

// Never waits, and never ends.
Async<void> Hog() {
  for (const Endless source;; source.Refill()) co_await source.Recv();
}

Generator<int> Zeros() {
  while (true) co_yield 0;
}

Async<void> SleepThenNotify(Notify& done) {
  co_await Sleep(absl::Microseconds(100));
  done.NotifyOne();
}

TEST_P(Conformance, ABranchThatNeverWaitsStarvesNoOtherBranchOrTask) {
  NewRuntime(1).BlockOn([]() -> Async<void> {
    Notify done;
    std::vector<AnyFuture<void>> hogs;
    hogs.emplace_back(Hog());
    hogs.emplace_back(ForEach(Filter(Zeros(), [](int n) { return n > 0; }),
                              [](int /*n*/) {}));
    hogs.emplace_back(ForEach(Zeros(), 2, [](int /*n*/) { return Yield(); }));
    hogs.emplace_back(Spawn(SleepThenNotify(done)));
    EXPECT_EQ(
        (co_await Select(Hog(), JoinAll(std::move(hogs)), done.Wait())).index(),
        2);
    EXPECT_EQ((co_await Select(Join(Hog(), SleepThenNotify(done)), done.Wait()))
                  .index(),
              1);
  });
}

TEST_P(Conformance, ForEachGoesOnBesideAnItemOrASourceThatNeverWaits) {
  const absl::Status status = BlockOn(ForEach(
      Iterate(std::vector{0, 1, 2}), 2, [](int n) -> Async<absl::Status> {
        if (n == 0) co_await Hog();
        co_await Sleep(absl::Microseconds(100));
        co_return n == 2 ? absl::AbortedError("got there") : absl::OkStatus();
      }));
  EXPECT_TRUE(absl::IsAborted(status));

  auto one_then_none = Filter(Zeros(), [first = true](int /*n*/) mutable {
    return std::exchange(first, false);
  });
  const auto fail = [](int /*n*/) -> Async<absl::Status> {
    co_return absl::AbortedError("got there");
  };
  EXPECT_TRUE(
      absl::IsAborted(BlockOn(ForEach(std::move(one_then_none), 2, fail))));
}

TEST_P(Conformance, ALoopAroundSelectReachesEveryBranchButKeepsItsBias) {
  for (const bool suspends : {false, true}) {
    BlockOn([suspends]() -> Async<void> {
      const std::array<Endless, 3> sources;
      std::array<int, 3> wins{};
      for (int i = 0; i < 1000; ++i) {
        const size_t winner =
            (co_await Select(sources[0].Recv(), sources[1].Recv(),
                             sources[2].Recv()))
                .index();
        ++wins[winner];
        sources[winner].Refill();
        if (suspends) co_await Yield();
      }
      EXPECT_GT(wins[0], 980);
      EXPECT_GT(wins[1], 0);
      EXPECT_GT(wins[2], 0);
    });
  }
}

// Which of `branches` wins, where a null one is never ready.
Async<size_t> Winner(std::array<const Endless*, 3> branches) {
  const auto recv = [&](size_t i) -> AnyFuture<std::optional<int>> {
    if (branches[i] != nullptr) return branches[i]->Recv();
    return PollFn(
        [](Context&) -> Poll<std::optional<int>> { return Pending(); });
  };
  const size_t winner = (co_await Select(recv(0), recv(1), recv(2))).index();
  branches[winner]->Refill();
  co_return winner;
}

TEST_P(Conformance, SelectStaysFairBesideIdleBranchesAndOtherSelects) {
  BlockOn([]() -> Async<void> {
    const Endless a;
    const Endless b;
    const Endless c;
    std::array<int, 3> wins{};
    int polls = 0;
    auto loop = [&]() -> Async<void> {
      for (int i = 0; i < 2000; ++i) {
        co_await Winner({&a, nullptr, nullptr});
        ++wins[co_await Winner({&a, &b, i < 1000 ? nullptr : &c})];
        co_await Winner({nullptr, nullptr, &c});
      }
    };
    co_await Select(PollFn([&](Context&) -> Poll<void> {
                      ++polls;
                      return Pending();
                    }),
                    loop());
    EXPECT_GT(wins[1], 0);
    EXPECT_GT(wins[2], 0);
    EXPECT_LT(polls, 300);
  });
}

TEST_P(Conformance, AStopOrDeadlineThatComesFirstInASelectAlwaysWins) {
  BlockOn([]() -> Async<void> {
    const Endless work;
    const CancellationToken stop;
    stop.Cancel();
    for (int i = 0; i < 300; ++i) {
      EXPECT_EQ((co_await Select(stop.Cancelled(), work.Recv())).index(), 0);
      EXPECT_EQ((co_await Select(SleepUntil({}), work.Recv())).index(), 0);
    }
  });
}

Async<void> Tree(int depth, Semaphore& semaphore, int& leaves) {
  if (depth > 0) {
    co_await Join(Tree(depth - 1, semaphore, leaves),
                  Tree(depth - 1, semaphore, leaves));
  } else {
    const Semaphore::Permit permit = co_await semaphore.Acquire();
    ++leaves;
  }
}

TEST_P(Conformance, ATreeOfJoinsSharesOneBudget) {
  Semaphore semaphore(1);
  int leaves = 0;
  BlockOn(Select(Tree(10, semaphore, leaves), Yield()));
  EXPECT_LT(leaves, 300);
}

TEST_P(Conformance, ASpawnedSendOrRecvKeepsItsEndAlive) {
  NewRuntime(1).BlockOn([]() -> Async<void> {
    auto [tx, rx] = MakeChannel<int>(1);
    auto send = Spawn(tx.Send(5));
    auto recv = Spawn(Timeout(kHang, rx.Recv()));
    tx = {};
    rx = {};
    EXPECT_EQ((co_await recv).value(), 5);
    EXPECT_TRUE((co_await send).ok());
  });
}

TEST_P(Conformance, TwoTasksThatPassAMessageForEverStarveNoOther) {
  NewRuntime(1).BlockOn([]() -> Async<void> {
    const std::array<Channel<int>, 2> links = {MakeChannel<int>(1),
                                               MakeChannel<int>(1)};
    int passes = 0;
    TaskGroup<void> players;
    for (const int me : {0, 1}) {
      players.Spawn([&, me]() -> Async<void> {
        while ((co_await links[me].sender.Send(0)).ok()) {
          co_await links[1 - me].receiver.Recv();
          ++passes;
        }
      });
    }
    co_await Until([&] { return passes > 1000; });
  });
}

TEST_P(Conformance, AReadThatLosesASelectLosesNoByteAndAnErrorComesAtOnce) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await ConnectBusy();
    const std::string sent = Pattern(200);
    std::string got;
    for (size_t i = 0; got.size() < sent.size(); ++i) {
      if (i < sent.size()) link.peer.Send(sent.substr(i, 1));
      const auto first = co_await Select(Yield(), link.stream.ReadChunk());
      if (first.index() == 1) got += std::get<1>(first).value().view();
    }
    EXPECT_EQ(got, sent);

    link.peer.Reset();
    const auto first = co_await Select(Sleep(kHang), link.stream.ReadChunk());
    EXPECT_FALSE(std::get<1>(first).ok());
  });
}

TEST_P(Conformance, CombinatorsBorrowAHandleOrOwnIt) {
  BlockOn([]() -> Async<void> {
    Probe gate;
    std::atomic<int> drops = 0;
    JoinHandle<void> lent = Spawn(gate.Wait());
    co_await Select(lent, Spawn(Hold(CountDrop(drops))), Yield());
    EXPECT_EQ(drops, 1);
    EXPECT_FALSE(lent.is_finished());
    gate.Open();
    co_await Join(lent, Spawn(Yield()));
  });
}

// Every wait is raced against a yield, so grants and cancellations collide.
TEST_P(Conformance, AChannelLosesNothingAcrossRuntimesThreadsAndCancellations) {
  constexpr int kEach = 1500;
  auto [tx, rx] = MakeChannel<int>(2);
  const auto send = [](Sender<int> out, int first) -> Async<void> {
    for (int n = first; n < first + kEach;) {
      const auto outcome = co_await Select(out.Send(n), Yield());
      if (outcome.index() == 0) ++n;
    }
  };
  const auto receive = [](Receiver<int> in) -> Async<std::vector<int>> {
    std::vector<int> got;
    while (true) {
      auto outcome = co_await Select(in.Recv(), Sleep(absl::Microseconds(20)));
      if (outcome.index() == 1) continue;
      if (!std::get<0>(outcome).has_value()) co_return got;
      got.push_back(*std::get<0>(outcome));
    }
  };
  std::vector<int> all;
  std::thread plain([out = tx] {
    for (int n = 0; n < 100; ++n) {
      ASSERT_TRUE(out.BlockingSend(2 * kEach + n).ok());
    }
  });
  std::thread elsewhere([&, out = tx, in = rx]() mutable {
    all =
        NewRuntime(1).BlockOn(Join(receive(in), send(std::move(out), 0))).first;
  });
  const auto sender = runtime().Spawn(send(std::move(tx), kEach));
  const std::vector<int> here = BlockOn(receive(rx));
  plain.join();
  elsewhere.join();
  all.insert(all.end(), here.begin(), here.end());
  std::ranges::sort(all);
  ASSERT_EQ(all.size(), 2 * kEach + 100);
  for (size_t n = 0; n < all.size(); ++n) ASSERT_EQ(all[n], n);
}

TEST_P(Conformance, ALockSurvivesTasksThatAreDroppedWhileTheyWaitOrHoldIt) {
  BlockOn([]() -> Async<void> {
    AsyncMutex mutex;
    int64_t entries = 0;  // Plain, so that a sanitizer checks the exclusion.
    const auto work = [&](int rounds) -> Async<void> {
      for (int i = 0; i < rounds; ++i) {
        const AsyncMutex::Guard guard = co_await mutex.Lock();
        const int64_t mine = ++entries;
        co_await Yield();
        EXPECT_EQ(entries, mine);
      }
    };
    JoinHandle<void> survivor = Spawn(work, 1000);
    while (!survivor.is_finished()) {
      TaskGroup<void> doomed;
      for (int i = 0; i < 3; ++i) doomed.Spawn(work, 1'000'000);
      co_await work(2);
    }
    EXPECT_TRUE(mutex.TryLock().has_value());
  });
}

TEST_P(Conformance, BarriersBroadcastsAndWatchesPublishAcrossWorkers) {
  BlockOn([]() -> Async<void> {
    constexpr int kTasks = 4;
    constexpr int kRounds = 100;
    Barrier barrier(kTasks + 1);
    const Broadcast<int> rounds = MakeBroadcast<int>(1);
    const Watch<int> latest = MakeWatch(-1);
    std::array<int, kTasks> written{};
    const auto follow = [&](int me, BroadcastReceiver<int> all,
                            WatchReceiver<int> last) -> Async<void> {
      while (const auto round = co_await all.Recv()) {
        EXPECT_EQ(co_await last.Recv(), round->value);
        written[me] = round->value;
        co_await barrier.Wait();
      }
    };
    TaskGroup<void> tasks;
    for (int me = 0; me < kTasks; ++me) {
      tasks.Spawn(follow, me, rounds.receiver, latest.receiver);
    }
    for (int round = 0; round < kRounds; ++round) {
      rounds.sender.Send(round);
      latest.sender.Send(round);
      co_await barrier.Wait();
      EXPECT_EQ(std::ranges::count(written, round), kTasks);
    }
  });
}

TEST_P(Conformance, JoinAllHearsWakesFromOtherThreads) {
  std::vector<Completer<int>> completers;
  Notify all_started;
  std::vector<AnyFuture<int>> futures;
  futures.reserve(2000);
  for (int i = 0; i < 2000; ++i) {
    futures.emplace_back(FromCallback<int>([&](const Completer<int>& done) {
      completers.push_back(done);
      if (completers.size() == 2000) all_started.NotifyAll();
    }));
  }
  const auto complete = [&](AnyFuture<void> started, int first) {
    BlockingWait(std::move(started));
    for (int i = first; i < 2000; i += 2) completers[i](i);
  };
  std::thread even(complete, AnyFuture(all_started.Wait()), 0);
  std::thread odd(complete, AnyFuture(all_started.Wait()), 1);
  const std::vector<int> values = BlockOn(JoinAll(std::move(futures)));
  even.join();
  odd.join();
  for (int i = 0; i < 2000; ++i) ASSERT_EQ(values.at(i), i);
}

TEST_P(Conformance, EndingARuntimeClosesItsChannelsAndFreesItsLocks) {
  AsyncMutex mutex;
  auto [tx, rx] = MakeChannel<int>(1);
  runtime()
      .Spawn([&, out = std::move(tx)]() -> Async<void> {
        const AsyncMutex::Guard guard = co_await mutex.Lock();
        while ((co_await out.Send(1)).ok()) {
        }
      })
      .Detach();
  BlockOn(Until([&in = rx] { return in.size() == 1; }));
  EndRuntime();
  EXPECT_EQ(rx.BlockingRecv(), 1);
  EXPECT_EQ(rx.BlockingRecv(), std::nullopt);
  EXPECT_TRUE(mutex.TryLock().has_value());
}

}  // namespace
}  // namespace pollen::conformance
