#include "pollen/examples/custom_reactor/poll_reactor.h"

#include <vector>

#include "pollen/conformance/conformance.h"
#include "pollen/runtime/by_name.h"

namespace {

std::vector<pollen::conformance::Pairing> Pairings() {
  pollen::RegisterReactor(examples::PollReactor{}).IgnoreError();
  return pollen::conformance::WithEveryExecutor("poll");
}

}  // namespace

POLLEN_CONFORMANCE_SUITE(PollReactor, Pairings());
