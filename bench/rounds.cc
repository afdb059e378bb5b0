#include "pollen/bench/rounds.h"

#include <cstddef>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "benchmark/benchmark.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/results.h"
#include "pollen/bench/workload.h"

namespace pollen::bench {
namespace {

// Prints a line for each round, with a dot for each measurement.
class BriefReporter : public benchmark::BenchmarkReporter {
 public:
  explicit BriefReporter(int rounds) : rounds_(rounds) {}

  bool ReportContext(const Context&) override { return true; }

  void ReportRuns(const std::vector<Run>& runs) override {
    const std::vector<std::string> name =
        absl::StrSplit(runs.front().benchmark_name(), absl::ByAnyChar(":/"));
    const std::string& round = name[1];
    const std::string& workload = name[2];
    if (round != round_) {
      std::cerr << (round_.empty() ? "" : "\n") << "round " << round << " of "
                << rounds_ << ":";
      round_ = round;
      workload_.clear();
    }
    if (workload != workload_) std::cerr << " " << workload;
    workload_ = workload;
    std::cerr << ".";
  }

  void Finalize() override { std::cerr << "\n"; }

 private:
  int rounds_;
  std::string round_;
  std::string workload_;
};

void Measure(benchmark::State& state, const Workload& workload,
             const Contender& contender, const Settings& settings, int round,
             Cell& cell) {
  if (!cell.failure.ok()) return state.SkipWithMessage("failed earlier");
  absl::StatusOr<Sample> sample;
  while (state.KeepRunning()) {
    sample = workload.method.measure(contender, settings);
  }
  if (absl::IsUnimplemented(sample.status())) {
    return state.SkipWithMessage("does not take part");
  }
  if (!sample.ok()) {
    cell.failure = sample.status();
    return state.SkipWithError(cell.failure.ToString());
  }
  for (size_t i = 0; i < sample->size(); ++i) {
    state.counters[workload.method.metrics[i].unit] = (*sample)[i];
  }
  cell.samples[round] = *std::move(sample);
}

void Register(int round, size_t row, size_t column, const Settings& settings,
              Results& results) {
  const Contender& contender = results.contenders[row];
  const Workload& workload = results.workloads[column];
  Cell& cell = results.cells[row][column];
  if (!contender.unavailable.empty()) return;
  benchmark::RegisterBenchmark(
      absl::StrCat("round:", round, "/", workload.name(), "/",
                   contender.name()),
      [&, round](benchmark::State& state) {
        Measure(state, workload, contender, settings, round, cell);
      })
      ->Iterations(1)
      ->Unit(benchmark::kMillisecond);
}

}  // namespace

void RunRounds(int rounds, const Settings& settings, Progress progress,
               Results& results) {
  const size_t rows = results.contenders.size();
  for (int round = 1; round <= rounds; ++round) {
    for (size_t column = 0; column < results.workloads.size(); ++column) {
      for (size_t i = 0; i < rows; ++i) {
        const size_t row = round % 2 == 1 ? i : rows - 1 - i;
        Register(round, row, column, settings, results);
      }
    }
  }
  BriefReporter brief(rounds);
  benchmark::ConsoleReporter console(benchmark::ConsoleReporter::OO_None);
  console.SetOutputStream(&std::cerr);
  if (progress == Progress::kBrief) {
    benchmark::RunSpecifiedBenchmarks(&brief);
  } else {
    benchmark::RunSpecifiedBenchmarks(&console);
  }
  benchmark::ClearRegisteredBenchmarks();
}

}  // namespace pollen::bench
