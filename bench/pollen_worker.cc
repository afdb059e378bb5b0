// Pollen's worker, as contender.h defines one. By hand, for a profiler:
//
//   echo spawn 1000 50000 | pollen_worker --pollen_executor=work_stealing

#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/status/statusor.h"
#include "pollen/bench/pollen_routines.h"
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

struct Answer {
  int64_t checksum;
  std::chrono::nanoseconds elapsed;
};

Async<Answer> Time(RoutineFunction routine, int64_t size, int64_t count) {
  const auto start = std::chrono::steady_clock::now();
  const int64_t checksum = co_await routine(size, count);
  co_return Answer{checksum, std::chrono::steady_clock::now() - start};
}

int AnswerRequests() {
  absl::StatusOr<Runtime> runtime =
      MakeRuntime({.executor = absl::GetFlag(FLAGS_pollen_executor),
                   .reactor = absl::GetFlag(FLAGS_pollen_reactor),
                   .threads = absl::GetFlag(FLAGS_pollen_threads)});
  if (!runtime.ok()) {
    std::cerr << "pollen_worker: " << runtime.status().message() << "\n";
    return 1;
  }
  // Reading std::cin flushes std::cout, so each answer goes out at once.
  for (std::string name; std::cin >> name;) {
    int64_t size = 0;
    int64_t count = 0;
    if (!(std::cin >> size >> count) || size < 0) {
      std::cerr << "pollen_worker: expected ROUTINE SIZE COUNT\n";
      return 1;
    }
    if (const RoutineFunction routine = FindRoutine(name)) {
      const Answer answer = runtime->BlockOn(Time(routine, size, count));
      std::cout << answer.checksum << " " << answer.elapsed.count() << "\n";
    } else {
      std::cout << "unknown\n";
    }
  }
  return 0;
}

}  // namespace
}  // namespace pollen::bench

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage(
      "Runs each line 'ROUTINE SIZE COUNT' of its input.");
  absl::ParseCommandLine(argc, argv);
  return absl::GetFlag(FLAGS_list) ? pollen::bench::ListPairings()
                                   : pollen::bench::AnswerRequests();
}
