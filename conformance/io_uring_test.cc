#include <string_view>
#include <vector>

#include "pollen/conformance/conformance.h"
#include "pollen/pollen.h"

namespace {

// Its submission queue is always full, and its completion queue overflows.
struct RingOfTwo : pollen::IoUring {
  static constexpr std::string_view kName = "ring_of_two";
};

std::vector<pollen::conformance::Pairing> WithRingOfTwo() {
  pollen::RegisterReactor(RingOfTwo{{.entries = 2}}).IgnoreError();
  return pollen::conformance::WithEveryExecutor("ring_of_two");
}

}  // namespace

POLLEN_CONFORMANCE_SUITE(IoUring, WithEveryExecutor("io_uring"));
POLLEN_CONFORMANCE_SUITE(TinyIoUring, WithRingOfTwo());
