// Runs the matrix as a user does, at tiny sizes.

#include <algorithm>
#include <cstdlib>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/catalog.h"
#include "pollen/bench/child_process.h"
#include "pollen/bench/kv_method.h"
#include "pollen/bench/workload.h"
#include "pollen/conformance/programs.h"

namespace pollen::bench {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::Each;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::SizeIs;

// Gives standard output, with standard error and a failing status added.
std::string Matrix(const std::string& flags, const std::string& settings = "") {
  const auto lines = OutputOf(
      {"sh", "-c",
       settings + " bench/matrix_main --tiny --rounds=1 --window=1ms " + flags +
           " 2>&1 || echo exit status $?"});
  return lines.ok() ? absl::StrJoin(*lines, "\n") : lines.status().ToString();
}

// Whether the workload runs Redis's clients.
bool IsKv(const Workload& workload) {
  return std::ranges::count(workload.names, "kv") > 0;
}

void ExpectFiguresForEveryPairing(bool kv) {
  std::vector<std::string> names;
  for (const Workload& workload : AllWorkloads()) {
    if (IsKv(workload) == kv) names.push_back(workload.name());
  }
  const std::string output = Matrix("--workload=" + absl::StrJoin(names, ","));
  EXPECT_THAT(output, Not(HasSubstr("exit status")));
  EXPECT_THAT(output, Not(ContainsRegex(" -( |\n|$)"))) << "a cell is empty";
  for (const std::string& name : names) EXPECT_THAT(output, HasSubstr(name));
  for (const std::string executor :
       {"single_thread", "thread_pool", "work_stealing"}) {
    EXPECT_THAT(output, ContainsRegex(executor + "\\+epoll +\\| +[0-9]"));
  }
}

TEST(Matrix, RunsEveryWorkloadOnEveryPairing) {
  ExpectFiguresForEveryPairing(/*kv=*/false);
}

TEST(Matrix, RunsRedisBenchmarkOnEveryPairing) {
  POLLEN_REQUIRE_PROGRAM(std::ignore, "redis-benchmark");
  ExpectFiguresForEveryPairing(/*kv=*/true);
}

TEST(Matrix, GoesOnWithoutRedis) {
  const std::string output =
      Matrix("--all --pairing=single_thread+epoll", "PATH=/nonexistent");
  EXPECT_THAT(output, HasSubstr("kv rows: redis-benchmark is not on PATH"));
  EXPECT_THAT(output, Not(HasSubstr("exit status")));
}

TEST(KvSpeed, MeasuresRedisToo) {
  POLLEN_REQUIRE_PROGRAM(std::ignore, kRedisServer);
  const auto sample =
      KvSpeed(/*pipeline=*/4)
          .measure({.names = {"Redis"}, .kv_server = {kRedisServer}},
                   {.window = absl::Milliseconds(1), .tiny = true});
  ASSERT_TRUE(sample.ok()) << sample.status();
  EXPECT_THAT(*sample, AllOf(SizeIs(6), Each(Gt(0))));
}

TEST(Matrix, MarksKqueueAsEmulated) {
  const std::string output = Matrix("--pairing=kqueue --workload=echo");
  const bool required = std::getenv("POLLEN_REQUIRE_ALL_PAIRINGS") != nullptr;
  for (const std::string executor :
       {"single_thread", "thread_pool", "work_stealing"}) {
    EXPECT_THAT(output, ContainsRegex(
                            executor + "\\+kqueue \\(emulated\\) +\\| +" +
                            (required ? "[0-9]" : "([0-9]|cannot run here)")));
  }
}

TEST(Matrix, RunsOnlyWhatIsNamed) {
  const std::string output =
      Matrix("--pairing=Single-Thread/epoll --workload=fork-join");
  EXPECT_THAT(output, ContainsRegex("single_thread\\+epoll \\| +[0-9.]+$"));
  EXPECT_THAT(output, Not(HasSubstr("thread_pool")));
}

// The other workers among the peers need a download.
TEST(BareThreads, TakesPartInTheThreadHopsAlone) {
  constexpr char kProgram[] = "bench/peers/bare_threads";
  for (const Command& worker : {Command{kProgram}, {kProgram, "--epoll"}}) {
    for (const Workload& workload : AllWorkloads()) {
      const bool hop = std::ranges::count(workload.names, "thread_hop") > 0;
      const auto sample = workload.method.measure(
          {.names = {"bare threads"}, .worker = worker},
          {.window = absl::Milliseconds(1), .tiny = true});
      EXPECT_EQ(sample.status().code(),
                hop ? absl::StatusCode::kOk : absl::StatusCode::kUnimplemented)
          << workload.name() << ": " << sample.status();
    }
  }
}

TEST(Matrix, RefusesBadFlags) {
  EXPECT_THAT(Matrix("--workload=spwan"),
              ContainsRegex("the choices are spawn, .*exit status 1"));
  EXPECT_THAT(Matrix("--pairing=select"),
              ContainsRegex("single_thread\\+epoll.*exit status 1"));
  EXPECT_THAT(Matrix("--rounds=0"), ContainsRegex("--rounds.*exit status 1"));
}

}  // namespace
}  // namespace pollen::bench
