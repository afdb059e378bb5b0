#include "pollen/reactors/internal/timer_wheel.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <random>
#include <vector>

#include "gtest/gtest.h"
#include "pollen/reactors/instant.h"

namespace pollen::internal {
namespace {

using Entry = TimerWheel::Entry;

Instant At(int64_t nanoseconds) {
  return Instant::FromNanoseconds(nanoseconds);
}

TEST(TimerWheel, IsExactAfterYearsOfUptime) {
  constexpr int64_t kYears = int64_t{1} << 58;
  TimerWheel wheel;
  Entry soon;
  Entry never;
  soon.deadline = At(kYears + 1234);
  never.deadline = Instant::Max();
  wheel.Insert(never);
  wheel.Insert(soon);
  EXPECT_EQ(wheel.NextDeadline(), soon.deadline);
  EXPECT_EQ(wheel.PopDue(At(kYears + 1233)), nullptr);
  EXPECT_EQ(wheel.PopDue(At(kYears + 1234)), &soon);
  EXPECT_EQ(wheel.NextDeadline(), Instant::Max());
}

TEST(TimerWheel, TakesADeadlineThatHasPassed) {
  TimerWheel wheel;
  Entry first;
  Entry late;
  first.deadline = At(5000);
  late.deadline = At(-3);
  wheel.Insert(first);
  EXPECT_EQ(wheel.PopDue(At(6000)), &first);
  wheel.Insert(late);
  EXPECT_EQ(wheel.PopDue(At(6000)), &late);
}

TEST(TimerWheel, AgreesWithASortedMap) {
  std::mt19937_64 random(1);
  const auto any_span = [&] {
    const uint64_t bits = random() % 44;
    return static_cast<int64_t>(random() % (uint64_t{1} << bits));
  };
  TimerWheel wheel;
  std::vector<Entry> entries(500);
  std::multimap<Instant, Entry*> model;  // Keeps ties in order.
  int64_t now = 0;
  int fired = 0;
  for (int step = 0; step < 30'000; ++step) {
    Entry& entry = entries[random() % entries.size()];
    if (entry.is_linked()) {
      wheel.Remove(entry);
      const auto [begin, end] = model.equal_range(entry.deadline);
      model.erase(std::find_if(
          begin, end, [&](const auto& pair) { return pair.second == &entry; }));
    } else {
      entry.deadline = At(now + any_span());
      wheel.Insert(entry);
      model.emplace(entry.deadline, &entry);
    }
    if (step % 16 != 0) continue;
    now += any_span() / 4096;
    for (; !model.empty() && model.begin()->first <= At(now); ++fired) {
      ASSERT_LE(wheel.NextDeadline(), model.begin()->first);
      ASSERT_EQ(wheel.PopDue(At(now)), model.begin()->second);
      model.erase(model.begin());
    }
    ASSERT_EQ(wheel.PopDue(At(now)), nullptr);
    ASSERT_GT(wheel.NextDeadline(), At(now));
  }
  EXPECT_GT(fired, 1000);
}

}  // namespace
}  // namespace pollen::internal
