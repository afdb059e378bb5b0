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

#include "gtest/gtest.h"
#include "pollen/conformance/fixture.h"  // IWYU pragma: export

namespace pollen::conformance {

class Conformance : public PairingTest {};

}  // namespace pollen::conformance

// At global scope. `pairings` is a container of Pairing.
#define POLLEN_CONFORMANCE_SUITE(name, pairings)                             \
  namespace pollen::conformance {                                            \
  INSTANTIATE_TEST_SUITE_P(name, Conformance, ::testing::ValuesIn(pairings), \
                           ::testing::PrintToStringParamName());             \
  }                                                                          \
  static_assert(true)

#endif  // POLLEN_CONFORMANCE_CONFORMANCE_H_
