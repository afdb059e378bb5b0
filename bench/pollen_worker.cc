// Pollen's worker, as contender.h defines one. By hand, for a profiler:
//
//   echo spawn 1000 50000 | pollen_worker --pollen_executor=work_stealing

#include <cstdint>
#include <iostream>
#include <optional>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/status/statusor.h"
#include "pollen/bench/pollen_routines.h"
#include "pollen/bench/worker_protocol.h"
#include "pollen/pollen.h"

ABSL_FLAG(
    bool, list, false,
    "Print 'EXECUTOR REACTOR' for each pairing, followed by the reason if "
    "it cannot start here.");
ABSL_FLAG(std::string, pollen_executor, "single_thread", "The executor.");
ABSL_FLAG(std::string, pollen_reactor, "auto", "The reactor.");
ABSL_FLAG(int, pollen_threads, 0, "Workers, or 0 for the executor's default.");

namespace pollen::bench {
namespace {

int ListPairings() {
  for (const std::string& executor : ExecutorNames()) {
    for (const std::string& reactor : ReactorNames()) {
      const absl::StatusOr<Runtime> runtime =
          MakeRuntime({.executor = executor, .reactor = reactor, .threads = 1});
      std::cout << executor << " " << reactor << " "
                << runtime.status().message() << "\n";
    }
  }
  return 0;
}

Async<Answer> Time(RoutineFunction routine, int64_t size, int64_t count) {
  const Stopwatch stopwatch;
  co_return stopwatch.Stop(co_await routine(size, count));
}

int Work() {
  absl::StatusOr<Runtime> runtime =
      MakeRuntime({.executor = absl::GetFlag(FLAGS_pollen_executor),
                   .reactor = absl::GetFlag(FLAGS_pollen_reactor),
                   .threads = absl::GetFlag(FLAGS_pollen_threads)});
  if (!runtime.ok()) {
    std::cerr << "pollen_worker: " << runtime.status().message() << "\n";
    return 1;
  }
  return AnswerRequests([&](const Request& request) -> std::optional<Answer> {
    const RoutineFunction routine = FindRoutine(request.routine);
    if (routine == nullptr) return std::nullopt;
    return runtime->BlockOn(Time(routine, request.size, request.count));
  });
}

}  // namespace
}  // namespace pollen::bench

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "Runs each line 'ROUTINE SIZE COUNT' of its input.");
  absl::ParseCommandLine(argc, argv);
  return absl::GetFlag(FLAGS_list) ? pollen::bench::ListPairings()
                                   : pollen::bench::Work();
}
