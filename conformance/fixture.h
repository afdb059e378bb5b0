// PairingTest: a fixture that gives each test a fresh runtime with two workers,
// once for each pairing of an executor and a reactor.
//
//   using TlsTest = conformance::PairingTest;
//   POLLEN_TEST_EVERY_PAIRING(TlsTest);
//   TEST_P(TlsTest, Handshakes) { BlockOn(...); }

#ifndef POLLEN_CONFORMANCE_FIXTURE_H_
#define POLLEN_CONFORMANCE_FIXTURE_H_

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

// Each built-in executor with each built-in reactor.
std::vector<Pairing> EveryPairing();

class PairingTest : public ::testing::TestWithParam<Pairing> {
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

#define POLLEN_TEST_EVERY_PAIRING(suite)                                   \
  INSTANTIATE_TEST_SUITE_P(                                                \
      , suite, ::testing::ValuesIn(::pollen::conformance::EveryPairing()), \
      ::testing::PrintToStringParamName())

#endif  // POLLEN_CONFORMANCE_FIXTURE_H_
