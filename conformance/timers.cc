// Sleep, Timeout and Interval.

#include <atomic>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/conformance/conformance.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"

namespace pollen::conformance {
namespace {

Async<void> ExpectNotEarly(absl::Duration duration) {
  const Instant start = Now();
  co_await Sleep(duration);
  EXPECT_GE(Now() - start, duration);
  const Instant deadline = Now() + duration;
  co_await SleepUntil(deadline);
  EXPECT_GE(Now(), deadline);
}

TEST_P(Conformance, TimersAreNeverEarly) {
  BlockOn([]() -> Async<void> {
    const auto distant = Spawn(Sleep(absl::Hours(24 * 7 * 10)));
    TaskGroup<void> group;
    for (int i = 0; i < 300; ++i) {
      group.Spawn(ExpectNotEarly(absl::Nanoseconds(i * 37'001)));
    }
    co_await group.Join();
    EXPECT_FALSE(distant.is_finished());
  });
}

TEST_P(Conformance, ExtremeDurationsNeitherOverflowNorHang) {
  BlockOn([]() -> Async<void> {
    constexpr absl::Duration kAges = absl::Hours(24LL * 365 * 100'000);
    for (const auto past : {absl::ZeroDuration(), absl::Seconds(-1), -kAges,
                            -absl::InfiniteDuration()}) {
      auto relative = Sleep(past);
      auto absolute = SleepUntil(Now() + past);
      EXPECT_TRUE(co_await PollOnce(relative)) << past;
      EXPECT_TRUE(co_await PollOnce(absolute)) << past;
    }
    for (const auto far :
         {absl::Hours(24 * 365 * 200), kAges, absl::InfiniteDuration()}) {
      EXPECT_TRUE(
          IsTimeout(co_await Timeout(absl::Milliseconds(1), Sleep(far))));
      EXPECT_TRUE(IsTimeout(
          co_await Timeout(absl::Milliseconds(1), SleepUntil(Now() + far))));
      EXPECT_TRUE((co_await Timeout(far, Sleep(absl::Milliseconds(1)))).ok());
    }
  });
}

TEST_P(Conformance, AShortTimerInterruptsASleepUntilALongOne) {
  const auto distant = runtime().Spawn(Sleep(absl::Hours(1)));
  for (int i = 0; i < 5; ++i) BlockOn(ExpectNotEarly(absl::Milliseconds(1)));
}

TEST_P(Conformance, ADroppedTimerWakesNobody) {
  BlockOn([]() -> Async<void> {
    const Waker waker = MakeWaker([] { ADD_FAILURE() << "woken"; });
    co_await PollFn([&](Context& cx) {
      Context other = cx.WithWaker(waker);
      EXPECT_TRUE(Sleep(absl::Milliseconds(100)).poll(other).is_pending());
      EXPECT_TRUE(
          SleepUntil(Now() + absl::Milliseconds(100)).poll(other).is_pending());
      return Ready();
    });
    co_await Sleep(absl::Milliseconds(110));
  });
}

TEST_P(Conformance, ATimerOutlivesTheRuntimeThatFirstPolledIt) {
  auto timer = Sleep(absl::Milliseconds(20));
  const Instant start = Now();
  EXPECT_FALSE(BlockOn(PollOnce(timer)));
  EndRuntime();
  NewRuntime().BlockOn(PollFn([&](Context& cx) { return timer.poll(cx); }));
  EXPECT_GE(Now() - start, absl::Milliseconds(20));
}

template <typename T>
Async<T> Give(T value) {
  co_return value;
}

TEST_P(Conformance, TimeoutPollsItsFutureFirstAndFlattensItsResult) {
  const absl::Duration past = absl::Seconds(-1);
  const absl::StatusOr<int> plain = BlockOn(Timeout(past, Give(3)));
  const absl::StatusOr<int> flat =
      BlockOn(TimeoutAt(Instant(), Give<absl::StatusOr<int>>(4)));
  const absl::Status status =
      BlockOn(Timeout(past, Give(absl::AbortedError("no"))));
  EXPECT_EQ(plain.value(), 3);
  EXPECT_EQ(flat.value(), 4);
  EXPECT_EQ(status, absl::AbortedError("no"));
}

TEST_P(Conformance, ATimeoutCanBeToldFromItsFuturesOwn) {
  const absl::Status outer = BlockOn(Timeout(absl::ZeroDuration(), Never()));
  const absl::Status inner =
      BlockOn(Timeout(kHang, Timeout(absl::Microseconds(1), Never())));
  EXPECT_TRUE(absl::IsDeadlineExceeded(outer) && IsTimeout(outer));
  EXPECT_TRUE(absl::IsDeadlineExceeded(inner) && !IsTimeout(inner));
}

TEST_P(Conformance, TimeoutDestroysItsFutureButOnlyBorrowsAHandle) {
  BlockOn([]() -> Async<void> {
    std::atomic<int> drops = 0;
    auto timeout = Timeout(absl::Microseconds(100), Hold(CountDrop(drops)));
    EXPECT_TRUE(IsTimeout(co_await timeout));
    EXPECT_EQ(drops, 1);

    Probe gate;
    auto handle = Spawn(gate.Wait());
    EXPECT_TRUE(IsTimeout(co_await Timeout(absl::Microseconds(100), handle)));
    gate.Open();
    EXPECT_TRUE((co_await handle.Result()).ok());
  });
}

TEST_P(Conformance, AnIntervalKeepsItsScheduleAndADroppedTickLosesNone) {
  BlockOn([]() -> Async<void> {
    constexpr absl::Duration kPeriod = absl::Microseconds(300);
    Interval interval(kPeriod, MissedTicks::kBurst);
    Instant due = co_await interval.Tick();
    for (int ticks = 0; ticks < 5;) {
      const auto tick = co_await Timeout(absl::ZeroDuration(), interval.Tick());
      if (!tick.ok()) continue;
      EXPECT_EQ(*tick, due += kPeriod);
      EXPECT_GE(Now(), due);
      ++ticks;
    }
    const std::vector<Instant> more =
        co_await Collect(Take(std::move(interval), 2));
    EXPECT_EQ(more.at(1), due + 2 * kPeriod);
  });
}

TEST_P(Conformance, AnIntervalThatFellBehindFollowsItsPolicy) {
  BlockOn([]() -> Async<void> {
    constexpr absl::Duration kPeriod = absl::Milliseconds(1);
    const Instant now = Now();
    const Instant start = now - 10.5 * kPeriod;
    const auto second_tick = [&](MissedTicks policy) -> Async<Instant> {
      co_return (
          co_await Collect(Take(Interval(start, kPeriod, policy), 2)))[1];
    };
    EXPECT_EQ(co_await second_tick(MissedTicks::kBurst), start + kPeriod);
    EXPECT_GE(co_await second_tick(MissedTicks::kDelay), now + kPeriod);
    const Instant skipped_to = co_await second_tick(MissedTicks::kSkip);
    EXPECT_GT(skipped_to, now);
    EXPECT_EQ((skipped_to - start) % kPeriod, absl::ZeroDuration());
  });
}

TEST_P(Conformance, AnIntervalCanBeResetUnderATickAndMayBeInfinite) {
  BlockOn([]() -> Async<void> {
    Interval interval(absl::InfiniteDuration());
    co_await interval.Tick();
    const Instant soon = Now();
    const auto reset = [&]() -> Async<void> {
      co_return interval.ResetAt(soon);
    };
    EXPECT_EQ((co_await Join(interval.Tick(), reset())).first, soon);
    auto never = interval.Tick();
    EXPECT_FALSE(co_await PollOnce(never));
  });
  EXPECT_DEATH((void)Interval(absl::ZeroDuration()), "period of zero");
}

}  // namespace
}  // namespace pollen::conformance
