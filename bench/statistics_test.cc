#include "pollen/bench/statistics.h"

#include "gtest/gtest.h"

namespace pollen::bench {
namespace {

TEST(Median, IgnoresOrderAndOutliers) {
  EXPECT_EQ(Median({900, 1, 3, 2, 4}), 3);
}

TEST(Median, OfAnEvenCountIsBetweenTheMiddleTwo) {
  EXPECT_EQ(Median({10, 1, 4, 2}), 3);
}

TEST(Quantile, InterpolatesAndReachesBothEnds) {
  EXPECT_EQ(Quantile({30, 10, 20}, 0), 10);
  EXPECT_EQ(Quantile({30, 10, 20}, 0.25), 15);
  EXPECT_EQ(Quantile({30, 10, 20}, 1), 30);
}

TEST(Quantile, OfOneValueIsThatValue) { EXPECT_EQ(Quantile({7}, 0.99), 7); }

}  // namespace
}  // namespace pollen::bench
