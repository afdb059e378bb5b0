#include "pollen/net/copy.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace pollen::internal {

Async<absl::Status> UntilIdle(Flow& one, Flow& other,
                              absl::FunctionRef<size_t()> unsent,
                              absl::Duration limit) {
  // A blocked writer is woken only when megabytes have drained, so a slow
  // reader shows only in the socket's buffer.
  size_t queued = 0;
  for (Instant last = Now(); Now() < last + limit;) {
    co_await SleepUntil(std::min(last + limit, Now() + limit / 4));
    const size_t before = std::exchange(queued, unsent());
    last = before != queued ? Now()
                            : std::max({last, one.moved_at, other.moved_at});
  }
  co_return absl::DeadlineExceededError(absl::StrCat(
      "no bytes moved either way for ", absl::FormatDuration(limit)));
}

}  // namespace pollen::internal
