#include "pollen/net/internal/socket.h"

#include <atomic>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::internal {

absl::Status IoError(IoResult result, std::string_view operation,
                     std::string_view name) {
  const std::string what = absl::StrCat(operation, " ", name);
  if (result == kRuntimeEnded) {
    return absl::FailedPreconditionError(
        absl::StrCat(what, ": the runtime that first polled it has ended"));
  }
  return ErrnoStatus(static_cast<int>(-result), what);
}

Socket::~Socket() {
  // Relaxed: no other thread is using a socket that is being destroyed.
  const SourcePtr source(source_.load(std::memory_order_relaxed));
  const Descriptor unopened(source == nullptr ? fd_ : -1);
}

Source& Socket::Open(Context& cx) {
  const MutexLock lock(opening_);  // A reader and a writer may both be first.
  Source* source = source_.load(std::memory_order_relaxed);  // Under the lock.
  if (source == nullptr) {
    source =
        Driver::Of(cx).reactor().Open(Descriptor(fd_), protocol()).release();
    // Pairs with the acquire in source().
    source_.store(source, std::memory_order_release);
  }
  return *source;
}

}  // namespace pollen::internal
