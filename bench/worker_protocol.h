// A worker's side of the protocol in contender.h. It needs only the standard
// library, so that peers built outside Bazel can use it.

#ifndef POLLEN_BENCH_WORKER_PROTOCOL_H_
#define POLLEN_BENCH_WORKER_PROTOCOL_H_

#include <chrono>
#include <cstdint>
#include <iostream>
#include <optional>
#include <string>

namespace pollen::bench {

struct Request {
  std::string routine;
  int64_t size = 0;
  int64_t count = 0;
};

struct Answer {
  int64_t checksum = 0;
  std::chrono::nanoseconds elapsed = {};
};

// Times a routine from its own construction.
class Stopwatch {
 public:
  Answer Stop(int64_t checksum) const {
    return {checksum, std::chrono::steady_clock::now() - start_};
  }

 private:
  std::chrono::steady_clock::time_point start_ =
      std::chrono::steady_clock::now();
};

// Answers each request on standard input with `run(request)`, which is empty
// for an unknown routine. Gives the worker's exit status.
int AnswerRequests(auto run) {
  // Reading std::cin flushes std::cout, so each answer goes out at once.
  for (Request request; std::cin >> request.routine;) {
    if (!(std::cin >> request.size >> request.count) || request.size < 0) {
      std::cerr << "expected ROUTINE SIZE COUNT\n";
      return 1;
    }
    if (const std::optional<Answer> answer = run(request)) {
      std::cout << answer->checksum << " " << answer->elapsed.count() << "\n";
    } else {
      std::cout << "unknown\n";
    }
  }
  return 0;
}

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_WORKER_PROTOCOL_H_
