
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "pollen/future/internal/by_hand.h"
#include "pollen/future/stream.h"
#include "pollen/future/sync/broadcast.h"
#include "pollen/future/sync/channel.h"
#include "pollen/future/sync/oneshot.h"
#include "pollen/future/sync/watch.h"

namespace pollen {
namespace {

using Box = std::unique_ptr<int>;
using Shared = std::shared_ptr<int>;

// An actor's messages often name each other.
struct Later;
struct Request {
  OneshotSender<Later> reply;
};
struct Later {};

class Channels : public ::testing::Test, protected internal::Hand {
 protected:
  Hand other_;
};

TEST_F(Channels, SendersWaitForRoomAndAreNotOvertaken) {
  auto [tx, rx] = MakeChannel<int>(1);
  ASSERT_TRUE(tx.TrySend(1).ok());
  auto second = tx.Send(2);
  auto third = tx.Send(3);
  EXPECT_TRUE(IsPending(second));
  EXPECT_TRUE(other_.IsPending(third));
  EXPECT_EQ(rx.TryRecv(), 1);
  EXPECT_EQ(wakes(), 1);
  EXPECT_EQ(other_.wakes(), 0);
  EXPECT_TRUE(absl::IsResourceExhausted(tx.TrySend(9)));
  EXPECT_TRUE(other_.IsPending(third));
  EXPECT_EQ(rx.size(), 0);  // Nothing is sent until the poll that says so.
  EXPECT_TRUE(Finish(second).ok());
  EXPECT_EQ(rx.TryRecv(), 2);
  EXPECT_TRUE(Finish(third).ok());
}

TEST_F(Channels, AMessageWakesOneReceiverWithItsNewestWaker) {
  auto [tx, rx] = MakeChannel<int>(4);
  auto first = rx.Recv();
  auto second = rx.Recv();
  EXPECT_TRUE(other_.IsPending(first));
  EXPECT_TRUE(other_.IsPending(second));
  EXPECT_TRUE(IsPending(first));
  ASSERT_TRUE(tx.TrySend(1).ok());
  EXPECT_EQ(wakes(), 1);
  EXPECT_EQ(other_.wakes(), 0);
  EXPECT_EQ(rx.TryRecv(), std::nullopt);
  EXPECT_EQ(Finish(first), 1);
}

TEST_F(Channels, ReceiversGetWhatIsQueuedAfterTheLastSenderGoes) {
  auto [tx, rx] = MakeChannel<int>(4);
  Sender<int> copy = tx;
  const WeakSender<int> weak(tx);
  tx = {};
  ASSERT_TRUE(weak.Lock().value().TrySend(1).ok());
  copy = {};
  EXPECT_FALSE(weak.Lock().has_value());
  EXPECT_TRUE(rx.is_closed());
  EXPECT_FALSE(rx.is_drained());
  EXPECT_EQ(Finish(rx.Recv()), 1);
  EXPECT_EQ(Finish(rx.Recv()), std::nullopt);
  EXPECT_TRUE(rx.is_drained());
}

TEST_F(Channels, CloseWakesSendersAndAFailedTrySendKeepsItsValue) {
  auto [tx, rx] = MakeChannel<Box>(1);
  ASSERT_TRUE(tx.TrySend(nullptr).ok());
  auto send = tx.Send(nullptr);
  auto closed = tx.Closed();
  EXPECT_TRUE(IsPending(send));
  EXPECT_TRUE(IsPending(closed));
  rx.Close();
  EXPECT_EQ(wakes(), 2);
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish(send)));
  EXPECT_FALSE(IsPending(closed));
  Box box = std::make_unique<int>();
  EXPECT_TRUE(absl::IsFailedPrecondition(tx.TrySend(std::move(box))));
  EXPECT_NE(box, nullptr);  // NOLINT(bugprone-use-after-move)
}

TEST_F(Channels, TheLastReceiverDestroysMessagesEvenThoseThatHoldTheChannel) {
  struct Message {
    Sender<Message> reply_to;
    Shared token;
  };
  const Shared token = std::make_shared<int>();
  auto [tx, rx] = MakeChannel<Message>(1);
  ASSERT_TRUE(tx.TrySend({tx, token}).ok());
  tx = {};
  rx = {};
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(Channels, APermitHoldsItsSlotAndOutlastsClose) {
  auto [tx, rx] = MakeChannel<int>(2);
  SendPermit<int> used = Finish(tx.Reserve()).value();
  std::optional<SendPermit<int>> unused = tx.TryReserve().value();
  EXPECT_TRUE(absl::IsResourceExhausted(tx.TryReserve().status()));
  EXPECT_EQ(tx.available(), 0);
  rx.Close();
  EXPECT_TRUE(absl::IsFailedPrecondition(Finish(tx.Reserve()).status()));
  used.Send(1);
  EXPECT_EQ(rx.TryRecv(), 1);
  auto end = rx.Recv();
  EXPECT_TRUE(IsPending(end));
  unused.reset();
  EXPECT_EQ(wakes(), 1);
  EXPECT_EQ(Finish(end), std::nullopt);
}

TEST_F(Channels, AnUnboundedOneKeepsOrderAsItGrowsAndShrinks) {
  auto [tx, rx] = MakeUnboundedChannel<int>();
  std::vector<int> got;
  for (int i = 0; i < 50'000; ++i) {
    ASSERT_TRUE(tx.TrySend(i).ok());
    if (i % 3 == 0) got.push_back(rx.TryRecv().value());
  }
  EXPECT_EQ(Finish(rx.RecvMany(got, 10)), 10);
  tx.Close();
  while (Finish(rx.RecvMany(got, 1000)) > 0) {
  }
  ASSERT_EQ(got.size(), 50'000);
  for (int i = 0; i < 50'000; ++i) ASSERT_EQ(got[i], i);
}

TEST_F(Channels, MessagesMayBeStatusesOrOverAligned) {
  auto [tx, rx] = MakeChannel<absl::Status>(1);
  ASSERT_TRUE(Finish(tx.Send(absl::NotFoundError("x"))).ok());
  EXPECT_EQ(Finish(rx.Recv()), absl::NotFoundError("x"));

  struct alignas(256) Wide {
    Wide() = default;
    Wide(const Wide& other)
        : aligned(other.aligned &&
                  reinterpret_cast<uintptr_t>(this) % alignof(Wide) == 0) {}
    bool aligned = true;
  };
  auto [wide_tx, wide_rx] = MakeChannel<Wide>(8);
  for (int i = 0; i < 8; ++i) ASSERT_TRUE(wide_tx.TrySend({}).ok());
  EXPECT_TRUE(wide_rx.TryRecv()->aligned);
}

TEST_F(Channels, PlainThreadsNeedNoRuntime) {
  auto [tx, rx] = MakeChannel<int>(2);
  std::thread producer([tx = std::move(tx)] {
    for (int i = 0; i < 1000; ++i) ASSERT_TRUE(tx.BlockingSend(i).ok());
  });
  int count = 0;
  while (const std::optional<int> n = rx.BlockingRecv()) EXPECT_EQ(n, count++);
  producer.join();
  EXPECT_EQ(count, 1000);
}

TEST_F(Channels, MistakesAreNamed) {
  EXPECT_DEATH(MakeChannel<int>(0), "capacity of zero");
  EXPECT_DEATH(MakeChannel<int>(-1), "capacity of zero or less");
  EXPECT_DEATH(Sender<int>().Close(), "used while empty");
  auto [tx, rx] = MakeChannel<int>(1);
  auto recv = rx.Recv();
  EXPECT_TRUE(IsPending(recv));
  EXPECT_DEATH((void)decltype(recv)(std::move(recv)), "moved after");
  EXPECT_DEATH((tx = {}, rx = {}), "destroyed while a future was waiting");
}

TEST_F(Channels, AOneshotGivesItsOneValueOnce) {
  auto [tx, rx] = MakeOneshot<Box>();
  EXPECT_TRUE(IsPending(rx));
  ASSERT_TRUE(tx.Send(std::make_unique<int>(1)).ok());
  EXPECT_EQ(wakes(), 1);
  EXPECT_TRUE(absl::IsFailedPrecondition(tx.Send(nullptr)));
  tx = {};
  EXPECT_EQ(*Finish(rx).value(), 1);
  EXPECT_FALSE(Finish(rx.Recv()).has_value());
}

TEST_F(Channels, EachEndOfAOneshotLearnsThatTheOtherHasGone) {
  auto [gone, rx] = MakeOneshot<int>();
  EXPECT_TRUE(IsPending(rx));
  gone = {};
  EXPECT_EQ(wakes(), 1);
  EXPECT_EQ(rx.BlockingRecv(), std::nullopt);

  auto [tx, leaves] = MakeOneshot<int>();
  auto closed = tx.Closed();
  EXPECT_TRUE(IsPending(closed));
  leaves = {};
  EXPECT_EQ(wakes(), 2);
  EXPECT_FALSE(IsPending(closed));
  EXPECT_TRUE(absl::IsFailedPrecondition(tx.Send(1)));
}

TEST_F(Channels, ABroadcastReachesEveryReceiverThatWasThere) {
  auto [tx, early] = MakeBroadcast<int>(4);
  EXPECT_EQ(tx.Send(1), 1);
  BroadcastReceiver<int> copy = early;
  BroadcastReceiver<int> late = tx.Subscribe();
  auto next = Next(late);
  EXPECT_TRUE(IsPending(next));
  EXPECT_EQ(tx.Send(2), 3);
  EXPECT_EQ(wakes(), 1);
  tx = {};
  EXPECT_EQ(Finish(next)->value, 2);
  for (BroadcastReceiver<int>* rx : {&early, &copy}) {
    EXPECT_EQ(Finish(rx->Recv())->value, 1);
    EXPECT_FALSE(rx->is_drained());
    EXPECT_EQ(rx->BlockingRecv()->value, 2);
    EXPECT_FALSE(Finish(rx->Recv()).has_value());
  }
}

TEST_F(Channels, ALaggingReceiverIsToldWhatItMissedAndHarmsNoOther) {
  auto [tx, slow] = MakeBroadcast<int>(3);
  BroadcastReceiver<int> quick = tx.Subscribe();
  for (int i = 0; i < 10; ++i) {
    tx.Send(i);
    EXPECT_EQ(quick.TryRecv().value().missed, 0);
  }
  const auto [value, missed] = slow.TryRecv().value();
  EXPECT_EQ(value, 7);
  EXPECT_EQ(missed, 7);
  EXPECT_EQ(slow.TryRecv().value().missed, 0);
}

TEST_F(Channels, ABroadcastKeepsAMessageOnlyWhileSomeoneMayReadIt) {
  const Shared token = std::make_shared<int>();
  auto [tx, reads] = MakeBroadcast<Shared>(4);
  BroadcastReceiver<Shared> leaves = tx.Subscribe();
  tx.Send(token);
  reads.TryRecv();
  EXPECT_EQ(token.use_count(), 2);
  leaves = {};
  EXPECT_EQ(token.use_count(), 1);
  tx.Send(token);
  reads.TryRecv();
  EXPECT_EQ(token.use_count(), 1);
  auto closed = tx.Closed();
  EXPECT_TRUE(IsPending(closed));
  reads = {};
  EXPECT_EQ(wakes(), 1);
  EXPECT_FALSE(IsPending(closed));
  EXPECT_EQ(tx.Send(token), 0);
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(Channels, AWatchSkipsValuesButNeverTheLast) {
  auto [tx, rx] = MakeWatch(0);
  auto next = Next(rx);
  EXPECT_TRUE(IsPending(next));
  EXPECT_EQ(tx.Send(1), 0);
  tx.Modify([](int& value) { ++value; });
  EXPECT_EQ(wakes(), 1);
  WatchReceiver<int> copy = rx;
  EXPECT_FALSE(tx.Subscribe().has_changed());
  tx = {};
  EXPECT_EQ(Finish(next), 2);
  EXPECT_EQ(Finish(rx.Recv()), std::nullopt);
  EXPECT_EQ(copy.Peek(), 2);
  EXPECT_TRUE(copy.has_changed());
  EXPECT_EQ(copy.Get(), 2);
  EXPECT_FALSE(copy.has_changed());
  copy.MarkChanged();
  EXPECT_EQ(Finish(copy.Recv()), 2);
  EXPECT_EQ(copy.Read([](const int& n) { return n + 1; }), 3);
  EXPECT_TRUE(copy.is_closed());
}

TEST_F(Channels, AWatchCanBeAwaitedForAValueOrForItsReceiversToGo) {
  auto [tx, rx] = MakeWatch(0);
  EXPECT_EQ(Finish(rx.WaitFor([](int n) { return n == 0; })), 0);
  auto big = rx.WaitFor([](int n) { return n > 5; });
  EXPECT_TRUE(IsPending(big));
  tx.Modify([](int& /*value*/) { return false; });
  EXPECT_EQ(wakes(), 0);
  tx.Send(1);
  EXPECT_TRUE(IsPending(big));
  tx.Send(6);
  EXPECT_EQ(Finish(big), 6);

  auto closed = tx.Closed();
  EXPECT_TRUE(other_.IsPending(closed));
  rx = {};
  EXPECT_EQ(other_.wakes(), 1);
  EXPECT_FALSE(IsPending(closed));
}

}  // namespace
}  // namespace pollen
