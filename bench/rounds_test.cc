#include "pollen/bench/rounds.h"

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/results.h"
#include "pollen/bench/workload.h"

namespace pollen::bench {
namespace {

using ::testing::SizeIs;

// Notes each measurement in `log`. Contender "b" gets `b_result`.
Workload Logged(const std::string& name, std::string& log,
                const absl::StatusOr<Sample>& b_result) {
  return {{name},
          {{{"ns"}}, [=, &log](const Contender& contender, const Settings&) {
             absl::StrAppend(&log, name, contender.name(), " ");
             return contender.name() == "b" ? b_result : Sample{1};
           }}};
}

std::vector<Contender> Contenders() {
  return {{.names = {"a"}},
          {.names = {"b"}},
          {.names = {"c"}, .unavailable = "not here"}};
}

TEST(RunRounds, InterleavesTheContendersThatCanRun) {
  std::string log;
  Results results(Contenders(),
                  {Logged("X", log, Sample{2}), Logged("Y", log, Sample{2})});
  RunRounds(2, {}, Progress::kBrief, results);
  EXPECT_EQ(log, "Xa Xb Ya Yb Xb Xa Yb Ya ");
  EXPECT_THAT(results.cells[1][1].samples, SizeIs(2));
}

TEST(RunRounds, RecordsAFailureOnceButNotAnAbsence) {
  std::string log;
  Results results(Contenders(),
                  {Logged("X", log, absl::DataLossError("wrong")),
                   Logged("Y", log, absl::UnimplementedError("absent"))});
  RunRounds(2, {}, Progress::kBrief, results);
  EXPECT_EQ(log, "Xa Xb Ya Yb Xa Yb Ya ");
  EXPECT_EQ(results.cells[1][0].failure, absl::DataLossError("wrong"));
  EXPECT_EQ(results.cells[1][1].failure, absl::OkStatus());
}

}  // namespace
}  // namespace pollen::bench
