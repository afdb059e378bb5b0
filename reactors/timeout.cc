#include "pollen/reactors/timeout.h"

#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"

namespace pollen {
namespace {

constexpr std::string_view kTimeoutMark = "pollen.timeout";

}  // namespace

bool IsTimeout(const absl::Status& status) {
  return status.GetPayload(kTimeoutMark).has_value();
}

namespace internal {

absl::Status TimeoutError() {
  absl::Status status = absl::DeadlineExceededError("timed out");
  status.SetPayload(kTimeoutMark, absl::Cord());
  return status;
}

absl::Status WithoutTimeoutMark(absl::Status status) {
  if (IsTimeout(status)) status.ErasePayload(kTimeoutMark);
  return status;
}

}  // namespace internal
}  // namespace pollen
