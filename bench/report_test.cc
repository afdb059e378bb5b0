#include "pollen/bench/report.h"

#include <cstddef>
#include <vector>

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/results.h"
#include "pollen/bench/table.h"
#include "pollen/bench/workload.h"

namespace pollen::bench {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

// A pairing and two variants of a peer, each variant better at one metric.
Results Example() {
  Results results(
      {{.names = {"ours"}, .rivals = {"peer", "absent"}},
       {.names = {"peer a"}, .family = "peer"},
       {.names = {"peer b"}, .family = "peer"}},
      {{{"echo"}, {{{"us"}, {"req/s", Metric::kHigher}}, nullptr}}});
  results.cells[0][0].samples = {{1, {1, 30}}, {2, {10, 30}}, {3, {4, 30}}};
  results.cells[1][0].samples = {{1, {2, 10}}, {2, {30, 10}}, {3, {4, 10}}};
  results.cells[2][0].samples = {{1, {9, 60}}, {2, {90, 60}}, {3, {9, 60}}};
  return results;
}

TEST(MedianTable, ShowsMediansAndWhyARowIsMissing) {
  Results results = Example();
  results.cells[1][0].samples.clear();
  results.contenders[2].unavailable = "no kernel support";
  const Table table = MedianTable(results);
  EXPECT_THAT(table.rows[0].cells, ElementsAre("4.00", "30.0"));
  EXPECT_THAT(table.rows[1].cells, ElementsAre("-", "-"));
  EXPECT_EQ(table.rows[2].note, "cannot run here: no kernel support");
  EXPECT_THAT(Failures(results), IsEmpty());
}

TEST(RatioTable, PairsRoundsWithTheBestVariantForEachMetric) {
  const Table table = RatioTable(Example());
  ASSERT_EQ(table.rows.size(), size_t{1});
  EXPECT_EQ(table.rows[0].label, "ours vs peer");
  // The ratio of the medians would be 1.
  EXPECT_THAT(table.rows[0].cells,
              ElementsAre("2.00 (1.50-2.50)", "0.50 (0.50-0.50)"));
}

TEST(Report, AFailureHidesTheRoundsThatPassed) {
  Results results = Example();
  results.cells[0][0].failure = absl::DataLossError("wrong");
  EXPECT_THAT(MedianTable(results).rows[0].cells,
              ElementsAre("FAILED", "FAILED"));
  EXPECT_THAT(RatioTable(results).rows, IsEmpty());
  EXPECT_THAT(Failures(results), ElementsAre("echo on ours: wrong"));
}

}  // namespace
}  // namespace pollen::bench
