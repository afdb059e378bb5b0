// What a stream or listener owns: a socket that joins the runtime which first
// polls it, and the address that its errors name. Thread-safe.

#ifndef POLLEN_NET_INTERNAL_SOCKET_H_
#define POLLEN_NET_INTERNAL_SOCKET_H_

#include <atomic>
#include <string_view>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/net/socket_address.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/source.h"

namespace pollen::internal {

// "<operation> <address>: <cause>", for a negative `result`.
absl::Status IoError(IoResult result, std::string_view operation,
                     const SocketAddress& address);

// Gives the polling thread's reactor, to be used before the next suspension.
struct CurrentReactor {
  using Output = Reactor*;
  Poll<Reactor*> poll(Context& cx) { return Ready(&Driver::Of(cx).reactor()); }
};

class Socket : public Pooled {
 public:
  Socket(NewSocket socket, const SocketAddress& address);
  ~Socket();

  const SocketAddress& address() const { return address_; }

  Source& source(Context& cx) {
    // Pairs with the release in Open.
    Source* const source = source_.load(std::memory_order_acquire);
    return source != nullptr ? *source : Open(cx);
  }

 private:
  Source& Open(Context& cx);

  std::atomic<Source*> source_;
  Mutex mutex_;
  Descriptor unopened_ ABSL_GUARDED_BY(mutex_);
  const SocketAddress address_;
};

inline Socket& NotMovedFrom(Socket* socket) {
  if (socket == nullptr) {
    Misuse("a socket was used after it was moved from. Use its new owner.");
  }
  return *socket;
}

// The base of a future that waits on a socket.
class SocketOperation {
 protected:
  explicit SocketOperation(Socket* socket) : socket_(&NotMovedFrom(socket)) {}

  Source& source(Context& cx) {
    if (socket_ == nullptr) PolledAfterReady("A socket operation");
    return socket_->source(cx);
  }

  // Ends the operation. A negative `result` gives an error.
  absl::Status Finish(IoResult result, std::string_view operation) {
    const Socket& socket = *std::exchange(socket_, nullptr);
    if (result >= 0) [[likely]] {
      return absl::OkStatus();
    }
    return IoError(result, operation, socket.address());
  }

  Source::Waiter waiter_;

 private:
  Socket* socket_;
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_INTERNAL_SOCKET_H_
