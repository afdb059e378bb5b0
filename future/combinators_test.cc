#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "pollen/future/any_future.h"
#include "pollen/future/async.h"
#include "pollen/future/blocking_wait.h"
#include "pollen/future/first_ok.h"
#include "pollen/future/from_callback.h"
#include "pollen/future/internal/by_hand.h"
#include "pollen/future/join.h"
#include "pollen/future/join_all.h"
#include "pollen/future/select.h"
#include "pollen/future/yield.h"

namespace pollen {
namespace {

using internal::Gate;
using Box = std::unique_ptr<int>;
using Number = absl::StatusOr<int>;

class Combinators : public ::testing::Test, protected internal::Hand {};

template <typename T>
Async<T> Give(T value) {
  co_await Yield();
  co_return value;
}

Async<Number> Throw() {
  co_await Yield();
  throw std::runtime_error("thrown");
}

Async<int> Borrow(std::string_view text) { co_return text.size(); }

template <typename... Args>
concept Joinable = requires(Args... args) { Join(std::move(args)...); };
template <typename... Args>
concept TryJoinable = requires(Args... args) { TryJoin(std::move(args)...); };
template <typename... Args>
concept Selectable = requires(Args... args) { Select(std::move(args)...); };
template <typename... Args>
concept Raceable = requires(Args... args) { FirstOk(std::move(args)...); };

static_assert(Joinable<Async<int>, YieldFuture> && !Joinable<Async<int>, int>);
static_assert(TryJoinable<Async<Number>> && !TryJoinable<Async<int>>);
static_assert(Selectable<Async<int>> && !Selectable<Async<int>, int> &&
              !Selectable<>);
static_assert(Raceable<Async<Number>, AnyFuture<Number>> &&
              !Raceable<Async<Number>, Async<absl::Status>>);
static_assert(!std::is_constructible_v<AnyFuture<int>, Async<Box>>);
static_assert(
    !std::is_constructible_v<AnyFuture<std::string_view>, Async<std::string>>);
static_assert(!Selectable<Case<YieldFuture, std::string (*)()>,
                          Case<YieldFuture, std::string_view (*)()>>);
static_assert(std::is_aggregate_v<Joined<int, Box>>);

TEST_F(Combinators, JoinGivesEveryKindOfResultInArgumentOrder) {
  Gate<int> gate;
  auto join = Join(gate.Wait(), Yield(), Give(std::make_unique<int>(2)));
  EXPECT_EQ(gate.polls(), 0);
  EXPECT_TRUE(IsPending(join));
  EXPECT_TRUE(IsPending(join));
  gate.Open(1);
  auto [one, nothing, two] = Finish(join);
  static_assert(std::is_same_v<decltype(nothing), std::monostate>);
  EXPECT_EQ(one, 1);
  EXPECT_EQ(*two, 2);
}

TEST_F(Combinators, JoinDestroysEachFutureAsItFinishes) {
  Gate<int> quick;
  Gate<int> slow;
  auto join = Join(quick.Wait(), slow.Wait());
  quick.Open(1);
  EXPECT_TRUE(IsPending(join));
  EXPECT_TRUE(IsPending(join));
  EXPECT_FALSE(quick.has_future());
  EXPECT_EQ(quick.polls(), 1);
}

TEST_F(Combinators, TryJoinUnwrapsValuesOrGivesAPlainStatus) {
  const auto both =
      Finish(TryJoin(Give(absl::StatusOr<Box>(std::make_unique<int>(1))),
                     Give(absl::Status())));
  EXPECT_EQ(*both.value().first, 1);
  const absl::Status neither =
      Finish(TryJoin(Give(absl::Status()), Give(absl::NotFoundError("x"))));
  EXPECT_EQ(neither, absl::NotFoundError("x"));
}

TEST_F(Combinators, AnErrorDestroysTheOthersBeforeItIsGiven) {
  Gate<Number> slow;
  const Number failure = absl::NotFoundError("x");
  auto join = TryJoin(slow.Wait(), Give(failure));
  EXPECT_EQ(Finish(join).status(), failure.status());
  EXPECT_FALSE(slow.has_future());

  std::vector<AnyFuture<Number>> futures;
  futures.emplace_back(slow.Wait());
  futures.emplace_back(Give(failure));
  auto all = TryJoinAll(std::move(futures));
  EXPECT_EQ(Finish(all).status(), failure.status());
  EXPECT_FALSE(slow.has_future());
}

TEST_F(Combinators, AnExceptionDestroysTheOthersBeforeItIsThrown) {
  Gate<Number> slow;
  auto join = Join(slow.Wait(), Throw());
  EXPECT_THROW(Finish(join), std::runtime_error);
  EXPECT_FALSE(slow.has_future());
  auto race = FirstOk(slow.Wait(), Throw());
  EXPECT_THROW(Finish(race).IgnoreError(), std::runtime_error);
  EXPECT_FALSE(slow.has_future());
}

TEST_F(Combinators, JoinAllPollsOnlyThoseThatWereWoken) {
  std::vector<Gate<int>> gates(1000);
  std::vector<decltype(gates[0].Wait())> futures;
  futures.reserve(gates.size());
  for (Gate<int>& gate : gates) futures.push_back(gate.Wait());
  auto all = JoinAll(std::move(futures));
  for (int i = 999; i >= 0; --i) {
    ASSERT_TRUE(IsPending(all));
    const int before = wakes();
    gates[i].Open(i);
    gates[i].Wake();
    gates[999].Wake();  // Late, for all but the first.
    ASSERT_EQ(wakes(), before + 1);
  }
  const std::vector<int> values = Finish(all);
  ASSERT_EQ(values.size(), 1000);
  for (int i = 0; i < 1000; ++i) {
    ASSERT_EQ(values[i], i);
    ASSERT_EQ(gates[i].polls(), 2);
  }
}

TEST_F(Combinators, JoinAllTakesNoFuturesAndVoidAndMoveOnlyOnes) {
  EXPECT_TRUE(Finish(JoinAll(std::vector<Async<int>>())).empty());
  auto yields = JoinAll(std::vector<YieldFuture>(3));
  static_assert(std::is_void_v<decltype(Finish(yields))>);
  EXPECT_TRUE(IsPending(yields));
  EXPECT_FALSE(IsPending(yields));

  std::vector<Async<absl::StatusOr<Box>>> boxes;
  boxes.push_back(Give(absl::StatusOr<Box>(std::make_unique<int>(7))));
  EXPECT_EQ(*Finish(TryJoinAll(std::move(boxes))).value().at(0), 7);
}

TEST_F(Combinators, JoinAllCallsTheNewestWakerAndNoneOnceDropped) {
  Gate<int> early;
  Gate<int> late;
  Hand other;
  {
    std::vector<AnyFuture<int>> futures;
    futures.emplace_back(early.Wait());
    futures.emplace_back(late.Wait());
    auto all = JoinAll(std::move(futures));
    EXPECT_TRUE(IsPending(all));
    EXPECT_TRUE(other.IsPending(all));
    early.Open(1);
    EXPECT_EQ(other.wakes(), 1);
    EXPECT_TRUE(IsPending(all));
  }
  late.Wake();
  EXPECT_EQ(wakes(), 0);
}

TEST_F(Combinators, FirstOkPassesOverErrorsAndDestroysTheRest) {
  Gate<Number> fails;
  Gate<Number> works;
  Gate<Number> slow;
  auto race = FirstOk(fails.Wait(), works.Wait(), slow.Wait());
  fails.Open(absl::NotFoundError("x"));
  EXPECT_TRUE(IsPending(race));
  works.Open(5);
  EXPECT_EQ(Finish(race).value(), 5);
  EXPECT_FALSE(slow.has_future());
}

TEST_F(Combinators, FirstOkGivesTheLastErrorIfAllFail) {
  Gate<absl::Status> early;
  early.Open(absl::NotFoundError("early"));
  EXPECT_EQ(Finish(FirstOk(Give(absl::AbortedError("late")), early.Wait())),
            absl::AbortedError("late"));
  EXPECT_TRUE(absl::IsInvalidArgument(
      Finish(FirstOk(std::vector<AnyFuture<absl::Status>>()))));
}

TEST_F(Combinators, SelectStopsAtTheFirstReadyBranchAndDestroysAll) {
  Gate<int> first;
  Gate<int> second;
  Gate<int> third;
  auto select = Select(first.Wait(), second.Wait(), third.Wait());
  EXPECT_TRUE(IsPending(select));
  third.Open(3);
  second.Open(2);
  EXPECT_EQ(std::get<1>(Finish(select)), 2);
  EXPECT_EQ(third.polls(), 1);
  EXPECT_FALSE(first.has_future() || second.has_future() || third.has_future());

  EXPECT_EQ(Finish(Select(Never(), Yield())).index(), 1);
  EXPECT_EQ(*std::get<0>(Finish(Select(Give(std::make_unique<int>(4))))), 4);
}

TEST_F(Combinators, SelectCallsOnlyTheWinnersHandlerOnceTheLosersAreGone) {
  Gate<int> loser;
  const int result =
      Finish(Select(On(loser.Wait(), [](int /*value*/) { return -1; }),
                    On(Give(std::make_unique<int>(2)), [&](Box box) {
                      return loser.has_future() ? -2 : *box;
                    })));
  EXPECT_EQ(result, 2);

  bool called = false;
  Finish(Select(On(Never(), [] {}), On(Yield(), [&] { called = true; })));
  EXPECT_TRUE(called);
}

TEST_F(Combinators, SelectAwaitsAHandlerAndKeepsItsCapturesAndArgument) {
  const std::string result =
      Finish(Select(On(Never(), [] { return std::string("never"); }),
                    On(Give("converted, and too long for a small string"),
                       [end = std::string(40, '!')](
                           const std::string& text) -> Async<std::string> {
                         co_await Yield();
                         co_return text + end;
                       })));
  EXPECT_EQ(result, "converted, and too long for a small string" +
                        std::string(40, '!'));
}

TEST_F(Combinators, AnyFutureConvertsMovesWhilePendingAndFreesWhenReady) {
  Gate<int> gate;
  AnyFuture<Number> future = gate.Wait();
  EXPECT_TRUE(IsPending(future));
  AnyFuture<Number> moved = std::move(future);
  gate.Open(3);
  EXPECT_EQ(Finish(moved).value(), 3);
  EXPECT_FALSE(gate.has_future());
}

TEST_F(Combinators, ABorrowingCoroutineIsSeenThroughEachOfThem) {
  EXPECT_FALSE(Join(Give(1), Yield()).may_dangle());
  EXPECT_TRUE(Join(Yield(), Borrow("")).may_dangle());
  EXPECT_TRUE(Select(On(Borrow(""), [](int) {})).may_dangle());
  std::vector<AnyFuture<int>> futures;
  futures.emplace_back(Borrow(""));
  EXPECT_TRUE(JoinAll(std::move(futures)).may_dangle());
}

TEST_F(Combinators, PollingOneAfterReadyIsNamed) {
  auto select = Select(Never(), Yield());
  Finish(select);
  EXPECT_DEATH(Finish(select), "Select was polled after it returned Ready");
  auto all = JoinAll(std::vector<YieldFuture>(3));
  Finish(all);
  EXPECT_DEATH(Finish(all), "JoinAll was polled after it returned Ready");
}

class Callbacks : public Combinators {
 protected:
  template <typename T>
  auto Start(std::optional<Completer<T>>& kept) {
    return FromCallback<T>([this, &kept](const Completer<T>& done) {
      kept = done;
      return [this] { ++aborts_; };
    });
  }

  int aborts_ = 0;
};

TEST_F(Callbacks, TheFirstPollStartsItAndTheFirstCallWins) {
  std::optional<Completer<Box>> done;
  {
    auto future = Start(done);
    EXPECT_FALSE(done.has_value());
    EXPECT_TRUE(IsPending(future));
    (*done)(std::make_unique<int>(1));
    (*done)(std::make_unique<int>(2));
    EXPECT_EQ(wakes(), 1);
    EXPECT_EQ(*Finish(future), 1);
  }
  EXPECT_EQ(aborts_, 0);
}

TEST_F(Callbacks, ItMayBeCalledInsideStartOrOnAnotherThread) {
  Finish(FromCallback([](const Completer<>& done) { done(); }));
  std::thread thread;
  const auto start = [&](const Completer<int>& done) {
    thread = std::thread(done, 5);
  };
  EXPECT_EQ(BlockingWait(FromCallback<int>(start)), 5);
  thread.join();
}

TEST_F(Callbacks, DroppingItAbortsOnceAndALateResultIsDestroyed) {
  std::optional<Completer<std::shared_ptr<int>>> done;
  (void)Start(done);
  EXPECT_EQ(aborts_, 0);
  {
    auto future = Start(done);
    EXPECT_TRUE(IsPending(future));
    EXPECT_TRUE(done->is_wanted());
  }
  EXPECT_EQ(aborts_, 1);
  EXPECT_FALSE(done->is_wanted());
  const auto late = std::make_shared<int>();
  (*done)(late);
  EXPECT_EQ(late.use_count(), 1);
}

TEST_F(Callbacks, ACompleterThatIsNeverCalledDoesNotHang) {
  const auto forget = [](const auto& /*done*/) {};
  EXPECT_TRUE(absl::IsCancelled(Finish(FromCallback<Number>(forget)).status()));
  EXPECT_DEATH(Finish(FromCallback<int>(forget)), "without being called");
}

}  // namespace
}  // namespace pollen
