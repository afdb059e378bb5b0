// Routines that pass messages. A `ball` gains one on each trip, so its final
// value shows that every message arrived.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>
#include <variant>
#include <vector>

#include "pollen/bench/pollen_routines.h"
#include "pollen/pollen.h"

namespace pollen::bench {
namespace {

using Tx = Sender<int64_t>;
using Rx = Receiver<int64_t>;

constexpr int64_t kCapacity = 1024;
constexpr int64_t kBurst = 10'000;
constexpr int kListeners = 4;

Async<int64_t> ChannelUncontended(int64_t messages) {
  auto [tx, rx] = MakeChannel<int64_t>(kCapacity);
  int64_t ball = 0;
  for (int64_t i = 0; i < messages; ++i) {
    if (!(co_await tx.Send(ball + 1)).ok()) break;
    ball = (co_await rx.Recv()).value();
  }
  co_return ball;
}

Async<int64_t> Serve(Tx tx, Rx rx, int64_t trips) {
  int64_t ball = 0;
  for (int64_t i = 0; i < trips; ++i) {
    if (!(co_await tx.Send(ball)).ok()) break;
    ball = (co_await rx.Recv()).value();
  }
  co_return ball;
}

Async<void> Return(Tx tx, Rx rx) {
  while (const std::optional<int64_t> ball = co_await rx.Recv()) {
    if (!(co_await tx.Send(*ball + 1)).ok()) break;
  }
}

Async<int64_t> PingPong(int64_t trips) {
  auto [ping_tx, ping_rx] = MakeChannel<int64_t>(1);
  auto [pong_tx, pong_rx] = MakeChannel<int64_t>(1);
  const JoinHandle<void> partner =
      Spawn(Return(std::move(pong_tx), std::move(ping_rx)));
  co_return co_await Serve(std::move(ping_tx), std::move(pong_rx), trips);
}

void ReturnBlocking(const Tx& tx, const Rx& rx) {
  while (const std::optional<int64_t> ball = rx.BlockingRecv()) {
    if (!tx.BlockingSend(*ball + 1).ok()) break;
  }
}

Async<int64_t> ForeignWake(int64_t trips) {
  auto [ping_tx, ping_rx] = MakeChannel<int64_t>(1);
  auto [pong_tx, pong_rx] = MakeChannel<int64_t>(1);
  std::thread partner(ReturnBlocking, std::move(pong_tx), std::move(ping_rx));
  const int64_t ball =
      co_await Serve(std::move(ping_tx), std::move(pong_rx), trips);
  partner.join();
  co_return ball;
}

Async<int64_t> BlockingCalls(int64_t calls) {
  int64_t ball = 0;
  for (int64_t i = 0; i < calls; ++i) {
    ball = co_await SpawnBlocking([ball] { return ball + 1; });
  }
  co_return ball;
}

Async<void> Produce(Tx tx, int64_t value, int64_t messages) {
  for (int64_t i = 0; i < messages; ++i) {
    if (!(co_await tx.Send(value)).ok()) break;
  }
}

Async<void> ProduceAtOnce(Tx tx, int64_t value, int64_t messages) {
  for (int64_t i = 0; i < messages; ++i) {
    if (!tx.TrySend(value).ok()) break;
  }
  co_return;
}

template <auto kProduce>
Async<int64_t> Gather(Channel<int64_t> channel, int64_t producers,
                      int64_t messages) {
  TaskGroup<void> group;
  for (int64_t i = 0; i < producers; ++i) {
    group.Spawn(kProduce(channel.sender, i + 1, messages));
  }
  channel.sender = {};
  int64_t sum = 0;
  while (const std::optional<int64_t> value =
             co_await channel.receiver.Recv()) {
    sum += *value;
  }
  co_return sum;
}

Async<int64_t> FanIn(int64_t producers, int64_t messages) {
  return Gather<Produce>(MakeChannel<int64_t>(kCapacity), producers, messages);
}

// In bursts, or the backlog would grow with the length of the measurement.
Async<int64_t> FanInUnbounded(int64_t producers, int64_t messages) {
  int64_t sum = 0;
  for (int64_t left = messages; left > 0; left -= kBurst) {
    sum += co_await Gather<ProduceAtOnce>(MakeUnboundedChannel<int64_t>(),
                                          producers, std::min(left, kBurst));
  }
  co_return sum;
}

Async<int64_t> SelectOfTwo(int64_t messages) {
  auto [first_tx, first] = MakeChannel<int64_t>(kCapacity);
  auto [second_tx, second] = MakeChannel<int64_t>(kCapacity);
  // The senders here keep both channels open.
  TaskGroup<void> group;
  group.Spawn(Produce(first_tx, 1, messages));
  group.Spawn(Produce(second_tx, 2, messages));
  int64_t sum = 0;
  for (int64_t i = 0; i < 2 * messages; ++i) {
    const auto won = co_await Select(first.Recv(), second.Recv());
    sum += (won.index() == 0 ? std::get<0>(won) : std::get<1>(won)).value();
  }
  co_return sum;
}

Async<int64_t> OneshotUncontended(int64_t messages) {
  int64_t ball = 0;
  for (int64_t i = 0; i < messages; ++i) {
    auto [tx, rx] = MakeOneshot<int64_t>();
    if (!tx.Send(ball + 1).ok()) break;
    ball = (co_await rx.Recv()).value();
  }
  co_return ball;
}

// One side's ends for each round trip.
using Oneshots = std::vector<Oneshot<int64_t>>;

Async<void> ReturnEach(Oneshots trips) {
  for (Oneshot<int64_t>& trip : trips) {
    auto [tx, rx] = std::move(trip);
    const int64_t ball = (co_await rx.Recv()).value();
    if (!tx.Send(ball + 1).ok()) break;
  }
}

// Ping-pong over new oneshots, so that each receiver waits for its value.
Async<int64_t> OneshotContended(int64_t trips) {
  Oneshots ours;
  Oneshots theirs;
  ours.reserve(trips);
  theirs.reserve(trips);
  for (int64_t i = 0; i < trips; ++i) {
    ours.push_back(MakeOneshot<int64_t>());
    theirs.push_back(MakeOneshot<int64_t>());
    std::swap(ours.back().receiver, theirs.back().receiver);
  }
  JoinHandle<void> partner = Spawn(ReturnEach(std::move(theirs)));
  int64_t ball = 0;
  for (Oneshot<int64_t>& trip : ours) {
    auto [tx, rx] = std::move(trip);
    if (!tx.Send(ball).ok()) break;
    ball = (co_await rx.Recv()).value();
  }
  co_await partner;
  co_return ball;
}

Async<int64_t> BroadcastUncontended(int64_t messages) {
  auto [tx, rx] = MakeBroadcast<int64_t>(kCapacity);
  int64_t ball = 0;
  for (int64_t i = 0; i < messages; ++i) {
    tx.Send(ball + 1);
    ball = (co_await rx.Recv()).value().value;
  }
  co_return ball;
}

Async<void> Listen(BroadcastReceiver<int64_t> rx, Tx sums, int64_t burst,
                   int64_t bursts) {
  for (int64_t i = 0; i < bursts; ++i) {
    int64_t sum = 0;
    for (int64_t j = 0; j < burst; ++j) {
      sum += (co_await rx.Recv()).value().value;
    }
    if (!(co_await sums.Send(sum)).ok()) break;
  }
}

// Every listener answers each burst, so none lags.
Async<int64_t> BroadcastContended(int64_t burst, int64_t bursts) {
  const auto tx = MakeBroadcast<int64_t>(std::max(kCapacity, burst)).sender;
  auto [sums_tx, sums] = MakeChannel<int64_t>(kListeners);
  TaskGroup<void> group;
  for (int i = 0; i < kListeners; ++i) {
    group.Spawn(Listen(tx.Subscribe(), sums_tx, burst, bursts));
  }
  int64_t sum = 0;
  for (int64_t i = 0; i < bursts; ++i) {
    for (int64_t j = 0; j < burst; ++j) tx.Send(j);
    for (int j = 0; j < kListeners; ++j) sum += (co_await sums.Recv()).value();
  }
  co_return sum;
}

Async<int64_t> WatchUncontended(int64_t changes) {
  auto [tx, rx] = MakeWatch<int64_t>(0);
  int64_t ball = 0;
  for (int64_t i = 0; i < changes; ++i) {
    tx.Send(ball + 1);
    ball = (co_await rx.Recv()).value();
  }
  co_return ball;
}

Async<void> Mirror(WatchReceiver<int64_t> rx, WatchSender<int64_t> reply) {
  while (const std::optional<int64_t> value = co_await rx.Recv()) {
    reply.Send(*value);
  }
}

// Every watcher answers each change on a watch of its own, so none skips one.
Async<int64_t> WatchContended(int64_t watchers, int64_t changes) {
  const auto tx = MakeWatch<int64_t>(0).sender;
  std::vector<WatchReceiver<int64_t>> replies;
  TaskGroup<void> group;
  for (int64_t i = 0; i < watchers; ++i) {
    auto [reply_tx, reply_rx] = MakeWatch<int64_t>(0);
    replies.push_back(std::move(reply_rx));
    group.Spawn(Mirror(tx.Subscribe(), std::move(reply_tx)));
  }
  int64_t seen = 0;
  for (int64_t value = 1; value <= changes; ++value) {
    tx.Send(value);
    for (WatchReceiver<int64_t>& reply : replies) {
      if (co_await reply.Recv() == value) ++seen;
    }
  }
  co_return seen;
}

}  // namespace

Routines ChannelRoutines() {
  return {
      {"channel_uncontended", InOneRun<ChannelUncontended>},
      {"ping_pong", InOneRun<PingPong>},
      {"fan_in", FanIn},
      {"fan_in_unbounded", FanInUnbounded},
      {"select", InOneRun<SelectOfTwo>},
      {"oneshot_uncontended", InOneRun<OneshotUncontended>},
      {"oneshot_contended", Repeat<OneshotContended>},
      {"broadcast_uncontended", InOneRun<BroadcastUncontended>},
      {"broadcast_contended", BroadcastContended},
      {"watch_uncontended", InOneRun<WatchUncontended>},
      {"watch_contended", WatchContended},
      {"foreign_wake", InOneRun<ForeignWake>},
      {"spawn_blocking", InOneRun<BlockingCalls>},
  };
}

}  // namespace pollen::bench
