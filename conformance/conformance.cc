#include "pollen/conformance/conformance.h"

#include <cstdlib>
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

void Conformance::SetUp() {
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

Runtime Conformance::NewRuntime(int threads, absl::Duration spin) const {
  return Make(GetParam(), threads, spin).value();
}

Runtime& Conformance::runtime() { return runtime_.value(); }

}  // namespace pollen::conformance
