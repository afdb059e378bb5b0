// Measures every executor with every reactor, and on request their peers.

#include <filesystem>
#include <iostream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "benchmark/benchmark.h"
#include "pollen/bench/catalog.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/lineup.h"
#include "pollen/bench/name_filter.h"
#include "pollen/bench/report.h"
#include "pollen/bench/resources.h"
#include "pollen/bench/results.h"
#include "pollen/bench/rounds.h"
#include "pollen/bench/table.h"
#include "pollen/bench/workload.h"

ABSL_FLAG(std::vector<std::string>, pairing, {"all"},
          "Pairings to run, separated by commas. Each is executor+reactor, or "
          "an executor or a reactor alone.");
ABSL_FLAG(std::vector<std::string>, workload, {},
          "Workloads to run, separated by commas, in place of the short list.");
ABSL_FLAG(bool, all, false, "Run the long list of workloads.");
ABSL_FLAG(
    bool, peers, false,
    "Also run Tokio, Asio, bare threads, the bare C servers and Redis, and "
    "print ratios. The first use downloads and builds Tokio, which needs "
    "cargo, and "
    "Asio, which needs micromamba, mamba or conda.");
ABSL_FLAG(int, threads, 2, "Workers for the multi-threaded executors.");
ABSL_FLAG(int, rounds, 5, "Interleaved rounds. The table shows their median.");
ABSL_FLAG(absl::Duration, window, absl::Milliseconds(150),
          "How long one measurement lasts, after its warm-up.");
ABSL_FLAG(bool, verbose, false, "Show every measurement as it is made.");
ABSL_FLAG(bool, tiny, false,
          "Shrink every workload, to check that it runs. The figures then mean "
          "nothing.");

namespace pollen::bench {
namespace {

absl::Status CheckFlags(const std::vector<char*>& arguments) {
  const absl::Duration window = absl::GetFlag(FLAGS_window);
  if (arguments.size() > 1) {
    return absl::InvalidArgumentError(absl::StrCat(
        "unexpected argument '", arguments[1], "'; --help lists the flags"));
  }
  if (absl::GetFlag(FLAGS_threads) < 1 || absl::GetFlag(FLAGS_rounds) < 1) {
    return absl::InvalidArgumentError(
        "--threads and --rounds must each be at least 1");
  }
  if (window < absl::Milliseconds(1) || window > absl::Seconds(10)) {
    return absl::InvalidArgumentError("--window must be from 1ms to 10s");
  }
  return absl::OkStatus();
}

// `bazel run` and `bazel test` start a program inside its runfiles. Started by
// hand, it has them beside it.
std::string RunfilesRoot(const std::string& program) {
  const std::string beside = program + ".runfiles/_main";
  std::error_code ignored;
  return std::filesystem::exists(beside, ignored) ? beside : ".";
}

absl::StatusOr<std::vector<Workload>> ChooseWorkloads() {
  Names names = absl::GetFlag(FLAGS_workload);
  if (names.empty()) names = {absl::GetFlag(FLAGS_all) ? "all" : "default"};
  return FilterByName("workload", AllWorkloads(), names);
}

absl::StatusOr<std::vector<Contender>> ChooseContenders(
    const std::string& root) {
  const int threads = absl::GetFlag(FLAGS_threads);
  const auto pairings = FindPairings(root, threads);
  if (!pairings.ok()) return pairings.status();
  Names names = absl::GetFlag(FLAGS_pairing);
  if (names.empty()) names = {"all"};
  auto chosen = FilterByName("pairing", *pairings, names);
  if (!chosen.ok() || !absl::GetFlag(FLAGS_peers)) return chosen;
  const auto peers = FindPeers(root, threads, *chosen);
  if (!peers.ok()) return peers.status();
  chosen->insert(chosen->end(), peers->begin(), peers->end());
  return chosen;
}

void PrintReport(const Results& results) {
  std::cout << "\nMedians. Rounds: " << absl::GetFlag(FLAGS_rounds)
            << ". Cores: " << AllowedCpus().size()
            << ". Workers in a multi-threaded executor: "
            << absl::GetFlag(FLAGS_threads)
            << ".\nTimes are for one operation. CPU is the server's, for one "
               "request. Only rates are better when higher.\n\n"
            << FormatTable(MedianTable(results));
  const Table ratios = RatioTable(results);
  if (ratios.rows.empty()) return;
  std::cout << "\nTimes better than the peer at its best; below 1 is a loss. "
               "Median and quartiles of the ratio in each round.\n\n"
            << FormatTable(ratios);
}

absl::Status Run(const std::vector<char*>& arguments) {
  if (absl::Status status = CheckFlags(arguments); !status.ok()) return status;
  auto workloads = ChooseWorkloads();
  if (!workloads.ok()) return workloads.status();
  auto contenders = ChooseContenders(RunfilesRoot(arguments.front()));
  if (!contenders.ok()) return contenders.status();

  Results results(*std::move(contenders), *std::move(workloads));
  RunRounds(absl::GetFlag(FLAGS_rounds),
            {.window = absl::GetFlag(FLAGS_window),
             .tiny = absl::GetFlag(FLAGS_tiny)},
            absl::GetFlag(FLAGS_verbose) ? Progress::kEveryMeasurement
                                         : Progress::kBrief,
            results);
  PrintReport(results);
  const std::vector<std::string> failures = Failures(results);
  if (failures.empty()) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("these failed:\n  ", absl::StrJoin(failures, "\n  ")));
}

// Google Benchmark takes its flags first, and would answer --help by itself.
void PrintHelp() {
  std::string program = "matrix";
  std::string help = "--help";
  std::vector<char*> argv = {program.data(), help.data()};
  absl::ParseCommandLine(static_cast<int>(argv.size()), argv.data());
}

}  // namespace
}  // namespace pollen::bench

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("Measures every executor with every reactor.");
  benchmark::Initialize(&argc, argv, pollen::bench::PrintHelp);
  const absl::Status status =
      pollen::bench::Run(absl::ParseCommandLine(argc, argv));
  if (!status.ok()) std::cerr << "matrix: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
