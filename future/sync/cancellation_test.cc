// Property tests. For each seed, a scenario runs once undisturbed, once with a
// cancellation at each poll of that run, and once with cancellations all over.
// Nothing may be lost, doubled or left stuck.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "pollen/future/any_future.h"
#include "pollen/future/async.h"
#include "pollen/future/first_ok.h"
#include "pollen/future/for_each.h"
#include "pollen/future/generator.h"
#include "pollen/future/join.h"
#include "pollen/future/join_all.h"
#include "pollen/future/select.h"
#include "pollen/future/stream_adaptors.h"
#include "pollen/future/sync/barrier.h"
#include "pollen/future/sync/broadcast.h"
#include "pollen/future/sync/cancellation_token.h"
#include "pollen/future/sync/channel.h"
#include "pollen/future/sync/internal/scenario.h"
#include "pollen/future/sync/mutex.h"
#include "pollen/future/sync/notify.h"
#include "pollen/future/sync/once_cell.h"
#include "pollen/future/sync/oneshot.h"
#include "pollen/future/sync/rw_lock.h"
#include "pollen/future/sync/semaphore.h"
#include "pollen/future/sync/watch.h"
#include "pollen/future/yield.h"

namespace pollen {
namespace {

using internal::Scenario;

constexpr unsigned kSeeds = 12;

int live_messages = 0;

// Counts every object, moved from or not, so a doubled destructor shows too.
struct Message {
  explicit Message(int id) : id(id) { ++live_messages; }
  Message(const Message& other) : Message(other.id) {}
  Message(Message&& other) noexcept : Message(std::exchange(other.id, -1)) {}
  Message& operator=(const Message&) = default;
  ~Message() { --live_messages; }

  int id;
};

void Check(void (*play)(Scenario&)) {
  const auto run = [play](unsigned seed, int cancel_at) {
    Scenario scenario(seed, cancel_at);
    play(scenario);
    EXPECT_EQ(std::exchange(live_messages, 0), 0);
    if (::testing::Test::HasFailure()) {
      ADD_FAILURE() << "seed " << seed << ", cancelling at " << cancel_at;
    }
    return scenario.polls();
  };
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    const int polls = run(seed, Scenario::kNever);
    ASSERT_GT(polls, 2);
    for (int at = Scenario::kOften; at < polls; ++at) {
      if (::testing::Test::HasFailure()) return;
      run(seed, at);
    }
  }
}

Async<void> Dawdle(Scenario& s) {
  for (int i = s.Pick(3); i > 0; --i) co_await Yield();
}

TEST(Cancellation, ChannelsDeliverEachMessageThatWasSentExactlyOnce) {
  Check([](Scenario& s) {
    std::vector<int> sent;
    std::vector<int> received;
    int receivers = 3;
    const auto send = [&](Sender<Message> a, Sender<Message> b,
                          int first) -> Async<void> {
      for (int id = first; id < first + 4; ++id) {
        co_await Dawdle(s);
        if (const int way = s.Pick(3); way == 0) {
          if (co_await s.Try(a.Send(Message(id)))) sent.push_back(id);
        } else if (way == 1) {
          auto either = Select(a.Send(Message(id)), b.Send(Message(id)));
          if (co_await s.Try(std::move(either))) sent.push_back(id);
        } else if (auto permit = co_await s.Try(b.Reserve())) {
          co_await Dawdle(s);
          if (s.Pick(3) == 0) continue;
          permit->value().Send(Message(id));
          sent.push_back(id);
        }
      }
    };
    const auto receive = [&](Receiver<Message> a,
                             Receiver<Message> b) -> Async<void> {
      auto both = Merge(a, b);
      while (!a.is_drained() || !b.is_drained()) {
        co_await Dawdle(s);
        std::vector<Message> got;
        const auto keep = [&got](std::optional<Message> message) {
          if (message.has_value()) got.push_back(*std::move(message));
        };
        const bool direct = !a.is_closed() && s.Pick(2) == 0;
        AnyFuture<void> step =
            direct ? AnyFuture(Select(On(a.Recv(), keep),
                                      On(b.RecvMany(got, 2), [](size_t) {})))
                   : AnyFuture(Select(On(Next(both), keep)));
        const auto outcome = co_await s.Try(std::move(step));
        for (const Message& message : got) received.push_back(message.id);
        // Trying again would hide a grant that had not been passed on.
        if (!outcome.has_value() && receivers > 1) break;
      }
      --receivers;
    };
    {
      auto [a_tx, a_rx] = MakeChannel<Message>(1 + s.Pick(2));
      auto [b_tx, b_rx] = MakeChannel<Message>(1);
      for (int i = 0; i < 3; ++i) {
        s.Add(send(a_tx, b_tx, i * 10));
        s.Add(receive(a_rx, b_rx));
      }
    }
    EXPECT_EQ(s.Run(), 0);
    std::ranges::sort(sent);
    std::ranges::sort(received);
    EXPECT_EQ(received, sent);
  });
}

TEST(Cancellation, OneshotsBroadcastsAndWatchesLoseNothing) {
  Check([](Scenario& s) {
    constexpr int kLast = 5;
    const auto send = [&](OneshotSender<Message> once,
                          BroadcastSender<Message> all,
                          WatchSender<Message> latest) -> Async<void> {
      for (int id = 0; id <= kLast; ++id) {
        co_await Dawdle(s);
        all.Send(Message(id));
        latest.Send(Message(id));
        if (id == 2) once.Send(Message(id)).IgnoreError();
      }
    };
    const auto wait = [&](OneshotReceiver<Message> rx) -> Async<void> {
      auto got = co_await s.Try(rx.Recv());
      while (!got.has_value()) got = co_await s.Try(rx.Recv());
      EXPECT_EQ(got->value().id, 2);
    };
    const auto listen = [&](BroadcastReceiver<Message> rx) -> Async<void> {
      uint64_t next = 0;
      while (!rx.is_drained()) {
        if (const auto got = co_await s.Try(rx.Recv()); got && *got) {
          next += (*got)->missed;
          EXPECT_EQ((*got)->value.id, next++);
        }
        co_await Dawdle(s);
      }
      EXPECT_EQ(next, kLast + 1);
    };
    const auto watch = [&](WatchReceiver<Message> rx) -> Async<void> {
      for (int last = -1; last < kLast;) {
        if (const auto got = co_await s.Try(rx.Recv())) {
          EXPECT_GT(got->value().id, last);
          last = got->value().id;
        }
      }
    };
    auto [once_tx, once_rx] = MakeOneshot<Message>();
    auto [all_tx, all_rx] = MakeBroadcast<Message>(2);
    auto [latest_tx, latest_rx] = MakeWatch(Message(-1));
    s.Add(send(std::move(once_tx), std::move(all_tx), std::move(latest_tx)));
    s.Add(wait(std::move(once_rx)));
    for (int i = 0; i < 2; ++i) {
      s.Add(listen(all_rx));
      s.Add(watch(latest_rx));
    }
    EXPECT_EQ(s.Run(), 0);
  });
}

TEST(Cancellation, LocksStayExclusiveAndEndUpFree) {
  Check([](Scenario& s) {
    AsyncMutex mutex;
    AsyncRwLock rw_lock;
    Semaphore semaphore(3);
    int in_mutex = 0;
    int in_rw_lock = 0;
    int in_semaphore = 0;
    const auto hold = [&](int& inside, int weight, int most) -> Async<void> {
      EXPECT_LE(inside += weight, most);
      co_await Dawdle(s);
      inside -= weight;
    };
    const auto work = [&]() -> Async<void> {
      for (int i = 0; i < 2; ++i) {
        if (auto guard = co_await s.Try(mutex.Lock())) {
          co_await hold(in_mutex, 1, 1);
        }
        if (s.Pick(2) == 0) {
          auto guard = co_await s.Try(rw_lock.Read());
          if (guard.has_value()) co_await hold(in_rw_lock, 1, 100);
        } else if (auto guard = co_await s.Try(rw_lock.Write())) {
          co_await hold(in_rw_lock, 100, 100);
        }
        const int count = 1 + s.Pick(3);
        if (auto permit = co_await s.Try(semaphore.Acquire(count))) {
          co_await hold(in_semaphore, count, 3);
        }
      }
    };
    for (int i = 0; i < 4; ++i) s.Add(work());
    EXPECT_EQ(s.Run(), 0);
    EXPECT_TRUE(mutex.TryLock().has_value());
    EXPECT_TRUE(rw_lock.TryWrite().has_value());
    EXPECT_EQ(semaphore.available(), 3);
  });
}

TEST(Cancellation, ANotificationGoesRoundWithoutBeingLostOrDoubled) {
  Check([](Scenario& s) {
    Notify baton;
    int holders = 0;
    const auto relay = [&]() -> Async<void> {
      for (int i = 0; i < 3; ++i) {
        if (!co_await s.Try(baton.Wait())) continue;
        EXPECT_EQ(++holders, 1);
        co_await Dawdle(s);
        --holders;
        baton.NotifyOne();
      }
    };
    baton.NotifyOne();
    for (int i = 0; i < 4; ++i) s.Add(relay());
    EXPECT_EQ(s.Run(), 0);
  });
}

TEST(Cancellation, ABarrierOpensOnlyForAFullParty) {
  Check([](Scenario& s) {
    Barrier barrier(3);
    const CancellationToken opened;
    int waiting = 0;
    int leaders = 0;
    const auto meet = [&](CancellationToken token) -> Async<void> {
      while (!token.is_cancelled()) {
        co_await Dawdle(s);
        if (token.is_cancelled()) break;
        ++waiting;
        if (co_await s.Try(barrier.Wait()) == true) {
          EXPECT_EQ(waiting, 3);
          ++leaders;
          opened.Cancel();
        }
        --waiting;
      }
    };
    const auto follow = [&](CancellationToken token) -> Async<void> {
      while (!co_await s.Try(token.Cancelled())) {
      }
      EXPECT_EQ(leaders, 1);
    };
    for (int i = 0; i < 3; ++i) s.Add(meet(opened.Child()));
    s.Add(follow(opened.Child().Child()));
    EXPECT_EQ(s.Run(), 0);
  });
}

TEST(Cancellation, CompositionsGiveBackEveryPermitAndDestroyEveryResult) {
  Check([](Scenario& s) {
    using Result = absl::StatusOr<Message>;
    Semaphore semaphore(2);
    OnceCell<Message> cell;
    const auto work = [&](int id) -> Async<Result> {
      const Message local(id);
      const Semaphore::Permit permit = co_await semaphore.Acquire();
      co_await Dawdle(s);
      if (s.Pick(4) == 0) co_return absl::AbortedError("unlucky");
      co_return local;
    };
    const auto results = [&]() -> Generator<Result> {
      for (int id = 0; id < 3; ++id) co_yield co_await work(id);
    };
    const auto compose = [&]() -> Async<void> {
      co_await s.Try(Join(work(1), TryJoin(work(2), work(3))));
      co_await s.Try(FirstOk(work(1), work(2), work(3)));
      std::vector<Async<Result>> many;
      many.reserve(3);
      for (int id = 0; id < 3; ++id) many.push_back(work(id));
      co_await s.Try(TryJoinAll(std::move(many)));
      co_await s.Try(cell.GetOrTryInit([&] { return work(4); }));
      co_await s.Try(ForEach(results(), 2, [&](const Result&) -> Async<void> {
        (co_await work(5)).IgnoreError();
      }));
    };
    for (int i = 0; i < 2; ++i) s.Add(compose());
    EXPECT_EQ(s.Run(), 0);
    EXPECT_EQ(semaphore.available(), 2);
  });
}

}  // namespace
}  // namespace pollen
