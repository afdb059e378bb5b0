// Sleep and Timeout.

#include <atomic>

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

}  // namespace
}  // namespace pollen::conformance
