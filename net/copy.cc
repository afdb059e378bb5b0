#include "pollen/net/copy.h"

#include <algorithm>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace pollen::internal {

Async<absl::Status> UntilIdle(Flow& one, Flow& other, absl::Duration limit) {
  const auto deadline = [&] {
    return std::max(one.moved_at, other.moved_at) + limit;
  };
  while (Now() < deadline()) co_await SleepUntil(deadline());
  co_return absl::DeadlineExceededError(absl::StrCat(
      "no bytes moved either way for ", absl::FormatDuration(limit)));
}

}  // namespace pollen::internal
