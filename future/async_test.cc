#include "pollen/future/async.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/by_hand.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/status_macros.h"
#include "pollen/future/yield.h"

namespace pollen {
namespace {

using ::testing::ElementsAre;

constexpr int kMillion = 1'000'000;

class ByHand : public ::testing::Test, protected internal::Hand {};

struct OnExit {
  ~OnExit() { fn(); }
  std::function<void()> fn;
};

Async<int> Value(int value) { co_return value; }

Async<int> Nest(int depth, Async<int> innermost, std::vector<int>& exits) {
  const OnExit note{[depth, &exits] { exits.push_back(depth); }};
  if (depth == 0) co_return co_await innermost;
  co_return co_await Nest(depth - 1, std::move(innermost), exits) + 1;
}

Async<int> YieldThen(int value) {
  co_await Yield();
  co_return value;
}

TEST(Waker, LivesAsLongAsItsLastCopy) {
  const auto calls = std::make_shared<int>(0);
  Waker copy;
  copy.Wake();  // An empty one does nothing.
  {
    const Waker waker = MakeWaker([calls] { ++*calls; });
    copy = waker;
    EXPECT_TRUE(copy.WillWake(waker));
  }
  copy.Wake();
  EXPECT_EQ(calls.use_count(), 2);
  std::move(copy).Wake();
  EXPECT_EQ(*calls, 2);
  EXPECT_EQ(calls.use_count(), 1);
}

TEST_F(ByHand, NothingRunsBeforeTheFirstPoll) {
  bool ran = false;
  const auto body = [&]() -> Async<std::unique_ptr<int>> {
    ran = true;
    co_return std::make_unique<int>(co_await YieldThen(5));
  };
  Async<std::unique_ptr<int>> future = body();
  EXPECT_FALSE(ran);
  EXPECT_EQ(*Finish(std::move(future)), 5);
  EXPECT_EQ(wakes(), 1);
}

TEST_F(ByHand, ARepollAsksTheLeafWithItsOwnWakerAndResumesNoFrame) {
  int leaf_polls = 0;
  int resumes = 0;
  const auto body = [&]() -> Async<int> {
    co_await PollFn([&](Context& cx) -> Poll<void> {
      cx.waker().Wake();
      return ++leaf_polls == 3 ? Ready() : Pending();
    });
    co_return ++resumes;
  };
  std::vector<int> exits;
  Async<int> future = Nest(50, body(), exits);
  const Waker other = MakeWaker([] {});
  Context derived = cx().WithWaker(other);
  EXPECT_TRUE(future.poll(derived).is_pending());
  EXPECT_TRUE(future.poll(cx()).is_pending());
  EXPECT_EQ(wakes(), 1);
  EXPECT_EQ(resumes, 0);
  EXPECT_EQ(*future.poll(cx()), 51);
}

TEST_F(ByHand, AnAsyncThatWasPolledCanStillBeAwaited) {
  std::vector<int> exits;
  Async<int> started = Nest(2, YieldThen(10), exits);
  EXPECT_TRUE(started.poll(cx()).is_pending());
  EXPECT_EQ(Finish(Nest(1, std::move(started), exits)), 13);
}

TEST_F(ByHand, AMillionReadyAwaitsUseConstantStack) {
  const auto body = []() -> Async<int> {
    int sum = 0;
    for (int i = 0; i < kMillion; ++i) {
      sum += co_await Value(1) +
             co_await PollFn([](Context&) { return Ready(1); });
    }
    co_return sum;
  };
  EXPECT_EQ(Finish(body()), 2 * kMillion);
}

TEST_F(ByHand, AChainAMillionDeepFinishesInConstantStack) {
  std::vector<int> exits;
  EXPECT_EQ(Finish(Nest(kMillion, YieldThen(0), exits)), kMillion);
}

TEST_F(ByHand, AChainAMillionDeepIsDestroyedInnermostFirst) {
  std::vector<int> exits;
  EXPECT_TRUE(Nest(kMillion, YieldThen(0), exits).poll(cx()).is_pending());
  ASSERT_EQ(exits.size(), kMillion + 1U);
  EXPECT_TRUE(std::is_sorted(exits.begin(), exits.end()));
}

TEST_F(ByHand, ExceptionsTravelFromLeavesAndFrames) {
  const auto throw_on_poll = [](int polls) -> Async<int> {
    co_return co_await PollFn([&](Context& cx) -> Poll<int> {
      if (--polls == 0) throw std::range_error("leaf");
      cx.WakeSelf();
      return Pending();
    });
  };
  std::vector<int> exits;
  const auto guarded = [&](int polls) -> Async<std::string> {
    try {
      co_await Nest(1, throw_on_poll(polls), exits);
    } catch (const std::range_error& error) {
      co_return error.what();
    }
    co_return "nothing";
  };
  EXPECT_EQ(Finish(guarded(1)), "leaf");
  EXPECT_EQ(Finish(guarded(3)), "leaf");
  EXPECT_THAT(exits, ElementsAre(0, 1, 0, 1));
  EXPECT_THROW(Finish(throw_on_poll(2)), std::range_error);
}

// GCC 15 skips this destructor for a pair or tuple, so results are aggregates.
TEST_F(ByHand, AStructuredBindingOfAnAggregateDiesWithItsFrame) {
  struct Both {
    std::shared_ptr<int> first;
    int second;
  };
  const auto token = std::make_shared<int>();
  const auto body = [&]() -> Async<void> {
    auto [first, second] =
        co_await PollFn([&](Context&) { return Ready(Both{token, 1}); });
    co_await Never();
    *first = second;
  };
  EXPECT_TRUE(body().poll(cx()).is_pending());
  EXPECT_EQ(token.use_count(), 1);
}

TEST_F(ByHand, TheStatusMacrosReturnEarlyAndEvaluateOnce) {
  int calls = 0;
  const auto step =
      [&](int value) -> Async<absl::StatusOr<std::unique_ptr<int>>> {
    ++calls;
    if (value < 0) co_return absl::OutOfRangeError(std::to_string(value));
    co_return std::make_unique<int>(value);
  };
  const auto body = [&](int a, int b) -> Async<absl::StatusOr<int>> {
    POLLEN_CO_ASSIGN_OR_RETURN(const auto first, co_await step(a));
    POLLEN_CO_RETURN_IF_ERROR((co_await step(b)).status());
    co_return *first;
  };
  EXPECT_EQ(Finish(body(7, 0)).value(), 7);
  EXPECT_EQ(Finish(body(-1, 0)).status().message(), "-1");
  EXPECT_EQ(Finish(body(0, -2)).status().message(), "-2");
  EXPECT_EQ(calls, 5);
}

template <typename... Parameters>
Async<void> Taking(
    Parameters... /*parameters*/) {  // NOLINT(performance-unnecessary-value-param)
  co_return;
}

TEST(Async, KnowsWhetherItsParametersMayDangle) {
  std::string text;
  std::function<void()> function;
  EXPECT_FALSE((Taking<int, std::string, const char*>(1, "", "").may_dangle()));
  EXPECT_FALSE((Taking<std::string&, std::function<void()>&>(text, function)
                    .may_dangle()));
  EXPECT_TRUE((Taking<int, const std::string&>(1, text).may_dangle()));
  EXPECT_TRUE(Taking<std::string&&>(std::string()).may_dangle());
  EXPECT_TRUE(Taking<std::string_view>(text).may_dangle());
  EXPECT_TRUE(Taking<std::span<char>>(text).may_dangle());

  EXPECT_FALSE([]() -> Async<void> { co_return; }().may_dangle());
  EXPECT_TRUE(
      [text]() -> Async<size_t> { co_return text.size(); }().may_dangle());
  EXPECT_TRUE([text]() mutable
                  -> Async<void> { co_return text.clear(); }().may_dangle());
  std::vector<decltype([] {})> holds_closures;
  EXPECT_FALSE(Taking<decltype(holds_closures)&>(holds_closures).may_dangle());
}

TEST_F(ByHand, PollingAfterReadyIsNamed) {
  Async<int> future = Value(1);
  EXPECT_TRUE(future.poll(cx()).is_ready());
  EXPECT_DEATH((void)future.poll(cx()),
               "Async was polled after it returned Ready");
  auto leaf = PollFn([](Context&) { return Ready(); });
  EXPECT_TRUE(leaf.poll(cx()).is_ready());
  EXPECT_DEATH((void)leaf.poll(cx()), "PollFn was polled after");
}

}  // namespace
}  // namespace pollen
