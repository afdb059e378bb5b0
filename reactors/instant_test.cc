#include "pollen/reactors/instant.h"

#include "absl/time/time.h"
#include "gtest/gtest.h"

namespace pollen {
namespace {

constexpr Instant kSomeTime = Instant::FromNanoseconds(1'000'000'000'000);

TEST(Instant, SubtractsToADuration) {
  EXPECT_EQ((kSomeTime + absl::Nanoseconds(7)) - kSomeTime,
            absl::Nanoseconds(7));
  EXPECT_EQ((kSomeTime - absl::Hours(9)) - kSomeTime, absl::Hours(-9));
}

TEST(Instant, SaturatesInsteadOfOverflowing) {
  EXPECT_EQ(kSomeTime + absl::InfiniteDuration(), Instant::Max());
  EXPECT_EQ(kSomeTime + absl::Hours(24 * 365 * 1000), Instant::Max());
  EXPECT_LT(kSomeTime - absl::InfiniteDuration(), Instant());
}

TEST(Instant, NeverStaysNever) {
  EXPECT_EQ(Instant::Max() - absl::Hours(1), Instant::Max());
  EXPECT_EQ(Instant::Max() - kSomeTime, absl::InfiniteDuration());
}

}  // namespace
}  // namespace pollen
