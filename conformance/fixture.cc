#include "pollen/conformance/fixture.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/runtime/by_name.h"

namespace pollen::conformance {
namespace {

absl::StatusOr<Runtime> Make(const Pairing& pairing, int threads,
                             absl::Duration spin) {
  return MakeRuntime({.executor = pairing.executor,
                      .reactor = pairing.reactor,
                      .threads = threads,
                      .spin = spin});
}

}  // namespace

std::vector<Pairing> WithEveryExecutor(const std::string& reactor) {
  return {{"single_thread", reactor, /*parallel=*/false},
          {"thread_pool", reactor},
          {"work_stealing", reactor}};
}

std::vector<Pairing> EveryPairing() {
#ifdef __linux__
  const std::vector<std::string> reactors = {"epoll", "io_uring", "kqueue"};
#else
  const std::vector<std::string> reactors = {"kqueue"};
#endif
  std::vector<Pairing> all;
  for (const std::string& reactor : reactors) {
    std::ranges::move(WithEveryExecutor(reactor), std::back_inserter(all));
  }
  return all;
}

void PairingTest::SetUp() {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  absl::StatusOr<Runtime> made = Make(GetParam(), 2, absl::ZeroDuration());
  if (made.ok()) {
    runtime_ = *std::move(made);
  } else if (std::getenv("POLLEN_REQUIRE_ALL_PAIRINGS") != nullptr) {
    FAIL() << made.status();
  } else {
    GTEST_SKIP() << made.status();
  }
}

Runtime PairingTest::NewRuntime(int threads, absl::Duration spin) const {
  return Make(GetParam(), threads, spin).value();
}

Runtime& PairingTest::runtime() { return runtime_.value(); }

}  // namespace pollen::conformance
