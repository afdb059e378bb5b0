#include "pollen/bench/routine_methods.h"

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/workload.h"

namespace pollen::bench {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;

// Measures a worker that runs the shell command `answer` for each request, and
// `at_end` after the last.
absl::StatusOr<Sample> Measure(const std::string& answer,
                               const std::string& at_end = "") {
  const std::string script =
      "while read name size count; do " + answer + "; done; " + at_end;
  return TimePerOperation({"job", 100, [](int64_t size) { return size; }})
      .measure({.names = {"fake"}, .worker = {"sh", "-c", script}},
               {.window = absl::Milliseconds(10)});
}

constexpr char kCorrect[] = "echo $((size * count)) $((size * count * 7))";

TEST(TimePerOperation, DividesTheReportedTimeAmongTheOperations) {
  EXPECT_THAT(Measure(kCorrect).value(), ElementsAre(7));
}

TEST(TimePerOperation, LeavesOutACostThatIsPaidOnce) {
  // The first request takes the whole window, and each takes 1 us to start.
  const Sample sample =
      Measure(
          "echo $((size * count)) $((size * count * 7 + ${start:-10000000}));"
          "start=1000")
          .value();
  EXPECT_THAT(sample, ElementsAre(DoubleNear(7, 0.01)));
}

TEST(TimePerOperation, FailsOnAWrongChecksum) {
  EXPECT_EQ(Measure("echo 99 1000000").status().message(),
            "'job 100 1' answered '99 1000000', but its checksum is 100");
}

TEST(TimePerOperation, FailsIfTheWorkerEndsBadly) {
  EXPECT_EQ(Measure("kill -9 $$").status().message(), "sh died of signal 9");
  EXPECT_EQ(Measure(kCorrect, "exit 3").status().message(),
            "sh exited with status 3");
}

TEST(TimePerOperation, AWorkerWithoutTheRoutineDoesNotTakePart) {
  EXPECT_TRUE(absl::IsUnimplemented(Measure("echo unknown").status()));
}

}  // namespace
}  // namespace pollen::bench
