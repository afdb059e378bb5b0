#include "pollen/future/sync/internal/ends.h"

#include <cstddef>
#include <cstdint>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "pollen/future/internal/misuse.h"

namespace pollen::internal {

absl::Status ChannelClosedError() {
  static const absl::NoDestructor<absl::Status> kError(
      absl::FailedPreconditionError("the channel is closed"));
  return *kError;
}

absl::Status ChannelFullError() {
  static const absl::NoDestructor<absl::Status> kError(
      absl::ResourceExhaustedError("the channel is full"));
  return *kError;
}

size_t CheckedCapacity(size_t capacity) {
  if (capacity == 0 || capacity > PTRDIFF_MAX) {
    Misuse(
        "a channel was given a capacity of zero or less. Pass at least one, or "
        "use MakeUnboundedChannel.");
  }
  return capacity;
}

void UsedEmptyEnd() noexcept {
  Misuse(
      "an end of a channel was used while empty: it was moved from, reset or "
      "used up. Copy a Sender or Receiver that is needed in two places.");
}

}  // namespace pollen::internal
