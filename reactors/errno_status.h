// Statuses that keep the errno they came from. Plain functions, for any thread.

#ifndef POLLEN_REACTORS_ERRNO_STATUS_H_
#define POLLEN_REACTORS_ERRNO_STATUS_H_

#include <string_view>

#include "absl/status/status.h"

namespace pollen {

// "<operation>: <the error's text>". Every way in which a connection can break
// gives kUnavailable, since timing decides which of them the kernel reports.
absl::Status ErrnoStatus(int error, std::string_view operation);

// The errno behind `status`, or zero if it has none.
int ErrnoOf(const absl::Status& status);

}  // namespace pollen

#endif  // POLLEN_REACTORS_ERRNO_STATUS_H_
