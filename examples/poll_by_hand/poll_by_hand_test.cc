#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/child_process.h"

namespace {

TEST(PollByHand, BothWaysGiveTheSameSum) {
  EXPECT_THAT(
      pollen::bench::OutputOf({"examples/poll_by_hand/poll_by_hand"}).value(),
      ::testing::ElementsAre("by poll: 42", "by co_await: 42"));
}

}  // namespace
