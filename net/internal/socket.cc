#include "pollen/net/internal/socket.h"

#include <atomic>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::internal {

absl::Status IoError(IoResult result, std::string_view operation,
                     const SocketAddress& address) {
  const std::string what = absl::StrCat(operation, " ", address);
  if (result == kRuntimeEnded) {
    return absl::FailedPreconditionError(absl::StrCat(
        what, ": the runtime that first polled this socket has ended"));
  }
  return ErrnoStatus(static_cast<int>(-result), what);
}

Socket::Socket(NewSocket socket, const SocketAddress& address)
    : source_(socket.source.release()),
      unopened_(std::move(socket.descriptor)),
      address_(address) {}

// Relaxed: no other thread is using a socket that is being destroyed.
Socket::~Socket() {
  SourcePtr(source_.load(std::memory_order_relaxed)).reset();
}

Source& Socket::Open(Context& cx) {
  const MutexLock lock(mutex_);  // A reader and a writer may both be first.
  if (unopened_) {
    SourcePtr source = Driver::Of(cx).reactor().Open(std::move(unopened_));
    // Pairs with the acquire in source().
    source_.store(source.release(), std::memory_order_release);
  }
  return *source_.load(std::memory_order_relaxed);  // Under the lock.
}

}  // namespace pollen::internal
