// The conformance suite: the tests that every pairing of an executor and a
// reactor must pass. To run it on your own, register the name and list it:
//
//   std::vector<pollen::conformance::Pairing> Pairings() {
//     pollen::RegisterReactor(MyReactor{}).IgnoreError();
//     return pollen::conformance::WithEveryExecutor("my_reactor");
//   }
//   POLLEN_CONFORMANCE_SUITE(MyReactor, Pairings());
//
// A pairing that cannot start is skipped with the reason, or fails if the
// environment variable POLLEN_REQUIRE_ALL_PAIRINGS is set. The tests use only
// loopback sockets that they open themselves. They change process-wide state,
// so run them in a program of their own, with GoogleTest's "threadsafe" style
// of death test, which the suite selects.

#ifndef POLLEN_CONFORMANCE_CONFORMANCE_H_
#define POLLEN_CONFORMANCE_CONFORMANCE_H_

#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/runtime/runtime.h"

namespace pollen::conformance {

struct Pairing {
  std::string executor;
  std::string reactor;
  // False for an executor that, like single_thread, runs one task at a time
  // behind a Turnstile.
  bool parallel = true;

  friend std::ostream& operator<<(std::ostream& out, const Pairing& pairing) {
    return out << pairing.executor << "_" << pairing.reactor;
  }
};

// `reactor` with each of the built-in executors.
std::vector<Pairing> WithEveryExecutor(const std::string& reactor);

// The fixture. Each test has a fresh runtime with two workers.
class Conformance : public ::testing::TestWithParam<Pairing> {
 protected:
  void SetUp() override;

  bool is_parallel() const { return GetParam().parallel; }

  Runtime NewRuntime(int threads = 2, absl::Duration spin = {}) const;
  Runtime& runtime();
  void EndRuntime() { runtime_.reset(); }

  template <typename F>
  auto BlockOn(F&& future) {
    return runtime().BlockOn(std::forward<F>(future));
  }

 private:
  std::optional<Runtime> runtime_;
};

}  // namespace pollen::conformance

// At global scope. `pairings` is a container of Pairing.
#define POLLEN_CONFORMANCE_SUITE(name, pairings)                             \
  namespace pollen::conformance {                                            \
  INSTANTIATE_TEST_SUITE_P(name, Conformance, ::testing::ValuesIn(pairings), \
                           ::testing::PrintToStringParamName());             \
  }                                                                          \
  static_assert(true)

#endif  // POLLEN_CONFORMANCE_CONFORMANCE_H_
