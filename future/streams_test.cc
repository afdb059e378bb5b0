#include <algorithm>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "pollen/future/any_future.h"
#include "pollen/future/async.h"
#include "pollen/future/for_each.h"
#include "pollen/future/generator.h"
#include "pollen/future/internal/by_hand.h"
#include "pollen/future/join.h"
#include "pollen/future/join_all.h"
#include "pollen/future/select.h"
#include "pollen/future/stream.h"
#include "pollen/future/stream_adaptors.h"
#include "pollen/future/sync/channel.h"
#include "pollen/future/yield.h"

namespace pollen {
namespace {

using internal::Gate;
using Box = std::unique_ptr<int>;
using Numbers = std::vector<int>;

class Streams : public ::testing::Test, protected internal::Hand {};

static_assert(Stream<Generator<Box>> && Stream<Receiver<Box>> &&
              !Stream<Async<int>>);

// Counts up for ever, and says in `made` how far it has got.
Generator<int> Count(std::shared_ptr<int> made = std::make_shared<int>()) {
  while (true) co_yield (*made)++;
}

Async<int> Await(Gate<int>& gate) { co_return co_await gate.Wait(); }

Generator<Box> Boxes(Gate<int>& gate) {
  co_yield std::make_unique<int>(1);
  co_yield std::make_unique<int>(co_await Await(gate));
}

TEST_F(Streams, AGeneratorRunsOnlyWhenAskedAndStaysEnded) {
  Gate<int> gate;
  Generator<Box> boxes = Boxes(gate);
  EXPECT_EQ(*Finish(Next(boxes)).value(), 1);
  EXPECT_EQ(gate.polls(), 0);
  gate.Open(2);
  EXPECT_EQ(*Finish(Next(boxes)).value(), 2);
  EXPECT_FALSE(Finish(Next(boxes)).has_value());
  EXPECT_FALSE(Finish(Next(boxes)).has_value());
}

TEST_F(Streams, ADroppedNextLosesNoItem) {
  Gate<int> gate;
  Generator<Box> boxes = Boxes(gate);
  Finish(Next(boxes));
  {
    auto next = Next(boxes);
    EXPECT_TRUE(IsPending(next));
  }
  gate.Open(2);
  Generator<Box> moved = std::move(boxes);
  EXPECT_EQ(*Finish(Next(moved)).value(), 2);
}

TEST_F(Streams, DroppingAGeneratorDestroysWhatItAwaits) {
  Gate<int> gate;
  {
    auto all = Collect(Boxes(gate));
    EXPECT_TRUE(IsPending(all));
    EXPECT_TRUE(gate.has_future());
  }
  EXPECT_FALSE(gate.has_future());
}

TEST_F(Streams, AGeneratorsExceptionEndsIt) {
  auto stream = []() -> Generator<std::string> {
    const std::string kept(40, 'x');
    co_yield kept;
    throw std::runtime_error(kept);
  }();
  EXPECT_EQ(Finish(Next(stream)), std::string(40, 'x'));
  EXPECT_THROW(Finish(Next(stream)), std::runtime_error);
  EXPECT_FALSE(Finish(Next(stream)).has_value());
}

TEST_F(Streams, AdaptorsComposeAndReadNoFurtherThanAsked) {
  const auto made = std::make_shared<int>();
  auto odd = Filter(Count(made), [](int n) { return n % 2 == 1; });
  auto boxed =
      Map(std::move(odd), [](int n) { return std::make_unique<int>(n); });
  auto three =
      Take(Map(std::move(boxed), [](Box box) { return *box * 10; }), 3);
  EXPECT_EQ(Finish(Next(three)), 10);
  EXPECT_EQ(Finish(Next(three)), 30);
  EXPECT_EQ(Finish(Next(three)), 50);
  EXPECT_EQ(Finish(Next(three)), std::nullopt);
  EXPECT_EQ(*made, 6);
  EXPECT_EQ(Finish(Collect(Take(Count(), 0))), Numbers());
}

TEST_F(Streams, TheLastItemOfATakeMayPointIntoItsStream) {
  const auto made = std::make_shared<int>();
  auto one = Take(Count(made), 1);
  EXPECT_EQ(Finish(Next(one)), 0);
  EXPECT_EQ(made.use_count(), 2);
}

TEST_F(Streams, MapAwaitsAFutureAndByRefLeavesTheRestOfAStream) {
  const auto twice = [](const int& n) -> Async<int> {
    co_await Yield();
    co_return 2 * n;
  };
  Generator<int> count = Count();
  EXPECT_EQ(Finish(Collect(Map(Take(ByRef(count), 3), twice))),
            Numbers({0, 2, 4}));
  EXPECT_EQ(Finish(Next(count)), 3);
}

TEST_F(Streams, ByRefEndsItsOwnWaitAndNoOther) {
  auto [tx, rx] = MakeChannel<int>(1);
  std::optional idle = ByRef(rx);
  {
    auto dropped = Collect(ByRef(rx));
    EXPECT_TRUE(IsPending(dropped));
  }
  ASSERT_TRUE(tx.TrySend(1).ok());
  EXPECT_EQ(rx.TryRecv(), 1);

  auto next = Next(rx);
  EXPECT_TRUE(IsPending(next));
  idle.reset();
  ASSERT_TRUE(tx.TrySend(2).ok());
  EXPECT_EQ(wakes(), 1);
}

TEST_F(Streams, AGeneratorThatIsNotBeingAskedHoldsNoPlaceInLine) {
  const auto relay = [](Receiver<int> in, bool nested) -> Generator<int> {
    if (!nested) co_yield (co_await in.Recv()).value();
    std::vector<AnyFuture<Numbers>> one;
    one.emplace_back(Collect(Take(in, 1)));
    const auto first = co_await Select(Join(JoinAll(std::move(one))), Never());
    co_yield std::get<0>(first).first.at(0).at(0);
  };
  for (const bool nested : {false, true}) {
    auto [tx, rx] = MakeChannel<int>(1);
    auto merged = Merge(relay(rx, nested), Take(Count(), 1));
    EXPECT_EQ(Finish(Next(merged)), 0);
    ASSERT_TRUE(tx.TrySend(7).ok());
    EXPECT_EQ(rx.TryRecv(), 7);
    ASSERT_TRUE(tx.TrySend(8).ok());
    EXPECT_EQ(Finish(Next(merged)), 8);
  }
}

TEST_F(Streams, IterateMovesFromAContainerAndCopiesFromAView) {
  std::vector<Box> boxes;
  boxes.push_back(std::make_unique<int>(1));
  EXPECT_EQ(*Finish(Collect(Iterate(std::move(boxes)))).at(0), 1);

  std::vector<std::string> words = {"bee", "wasp"};
  EXPECT_EQ(Finish(Collect(Iterate(std::span(words)))).at(1), "wasp");
  EXPECT_EQ(words[1], "wasp");
  EXPECT_EQ(Finish(Collect(Iterate(std::views::iota(1, 4)))),
            Numbers({1, 2, 3}));
}

TEST_F(Streams, MergedStreamsTakeTurnsUntilAllHaveEnded) {
  auto [tx, rx] = MakeChannel<int>(1);
  auto all = Collect(Merge(Iterate(Numbers{10, 20, 30}), rx, Take(Count(), 2)));
  EXPECT_TRUE(IsPending(all));
  ASSERT_TRUE(tx.TrySend(99).ok());
  EXPECT_EQ(wakes(), 1);
  tx = {};
  EXPECT_EQ(Finish(all), Numbers({10, 0, 20, 1, 30, 99}));
}

// A message that is promised to a stream which nobody polls would be stranded.
TEST_F(Streams, AStreamThatIsNotBeingPolledHoldsNoPlaceInLine) {
  auto [tx, rx] = MakeChannel<int>(1);
  auto adapted = Take(Map(rx, [](int n) { return n; }), 5);
  {
    auto next = Next(adapted);
    EXPECT_TRUE(IsPending(next));
  }
  auto merged = Merge(rx, Count());
  EXPECT_EQ(Finish(Next(merged)), 0);
  ASSERT_TRUE(tx.TrySend(7).ok());
  EXPECT_EQ(rx.TryRecv(), 7);
}

TEST_F(Streams, ForEachKeepsToItsLimitAndTakesItemsOnlyWithRoom) {
  const auto made = std::make_shared<int>();
  std::vector<Gate<int>> gates(6);
  Numbers finished;
  auto all = ForEach(Take(Count(made), 6), 3, [&](const int& n) -> Async<void> {
    co_await gates[n].Wait();
    finished.push_back(n);
  });
  const Numbers order = {2, 3, 0, 5, 1, 4};
  for (int i = 0; i < 6; ++i) {
    ASSERT_TRUE(IsPending(all));
    EXPECT_EQ(*made, std::min(3 + i, 6));
    gates[order[i]].Open(0);
  }
  Finish(all);
  EXPECT_EQ(finished, order);
  EXPECT_EQ(gates[4].polls(), 2);
}

TEST_F(Streams, ForEachRunsItsFuturesWhileItWaitsForItems) {
  auto [tx, rx] = MakeChannel<std::string>(1);
  std::string seen;
  auto all = ForEach(rx, 2, [&](std::string_view word) -> Async<void> {
    co_await Yield();
    seen += word;
  });
  ASSERT_TRUE(tx.TrySend(std::string(40, 'x')).ok());
  EXPECT_TRUE(IsPending(all));
  EXPECT_TRUE(IsPending(all));
  EXPECT_EQ(seen, std::string(40, 'x'));
}

TEST_F(Streams, ForEachStopsAtTheFirstErrorAndDestroysTheRest) {
  const auto made = std::make_shared<int>();
  std::vector<Gate<absl::Status>> gates(2);
  auto all = ForEach(Count(made), 2, [&](int n) { return gates.at(n).Wait(); });
  EXPECT_TRUE(IsPending(all));
  gates[1].Open(absl::NotFoundError("x"));
  EXPECT_EQ(Finish(all), absl::NotFoundError("x"));
  EXPECT_FALSE(gates[0].has_future());
  EXPECT_EQ(made.use_count(), 1);
}

TEST_F(Streams, ForEachTakesAPlainFunction) {
  int sum = 0;
  Finish(ForEach(Take(Count(), 5), [&](int n) { sum += n; }));
  EXPECT_EQ(sum, 10);
  const auto made = std::make_shared<int>();
  const auto below_three = [](int n) {
    return n < 3 ? absl::OkStatus() : absl::OutOfRangeError("x");
  };
  EXPECT_TRUE(absl::IsOutOfRange(Finish(ForEach(Count(made), below_three))));
  EXPECT_EQ(*made, 4);
  EXPECT_DEATH((void)ForEach(Count(), 0, below_three), "limit of zero");
}

}  // namespace
}  // namespace pollen
