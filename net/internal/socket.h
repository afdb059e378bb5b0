// What a socket or pipe owns: a descriptor that joins the runtime which first
// polls it, and the name that its errors give. Thread-safe.

#ifndef POLLEN_NET_INTERNAL_SOCKET_H_
#define POLLEN_NET_INTERNAL_SOCKET_H_

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/source.h"

namespace pollen::internal {

// "<operation> <name>: <cause>", for a negative `result`.
absl::Status IoError(IoResult result, std::string_view operation,
                     std::string_view name);

// Gives the polling thread's reactor, to be used before the next suspension.
struct CurrentReactor {
  using Output = Reactor*;
  Poll<Reactor*> poll(Context& cx) { return Ready(&Driver::Of(cx).reactor()); }
};

class Socket : public Pooled {
 public:
  virtual ~Socket();

  // Negative for a simulated socket.
  int fd() const { return fd_; }
  virtual Protocol protocol() const { return Protocol::kOther; }

  Source& source(Context& cx) {
    // Pairs with the release in Open.
    Source* const source = source_.load(std::memory_order_acquire);
    return source != nullptr ? *source : Open(cx);
  }

  // OK unless `result` is negative.
  absl::Status Check(IoResult result, std::string_view operation) const {
    if (result >= 0) [[likely]] {
      return absl::OkStatus();
    }
    return IoError(result, operation, Name());
  }

 protected:
  Socket(Descriptor descriptor, SourcePtr source)
      : source_(source.release()), fd_(descriptor.Release()) {}

 private:
  virtual std::string Name() const = 0;

  Source& Open(Context& cx);

  std::atomic<Source*> source_;  // Owns fd_ once it is set.
  Mutex opening_;
  const int fd_;
};

// `Address` is anything that absl::StrCat takes.
template <typename Address>
class NamedSocket : public Socket {
 public:
  NamedSocket(Descriptor descriptor, Address address)
      : Socket(std::move(descriptor), nullptr), address_(std::move(address)) {}
  NamedSocket(NewSocket&& socket, Address address)
      : Socket(std::move(socket.descriptor), std::move(socket.source)),
        address_(std::move(address)) {}

  const Address& address() const { return address_; }

 private:
  std::string Name() const override { return absl::StrCat(address_); }

  const Address address_;
};

template <typename S>
S& NotMovedFrom(const std::unique_ptr<S>& socket) {
  if (socket == nullptr) {
    Misuse("a socket was used after it was moved from. Use its new owner.");
  }
  return *socket;
}

// The base of a future that waits on a socket.
class SocketOperation {
 protected:
  explicit SocketOperation(Socket& socket) : socket_(&socket) {}

  Source& source(Context& cx) {
    if (socket_ == nullptr) PolledAfterReady("A socket operation");
    return socket_->source(cx);
  }

  // Ends the operation. A negative `result` gives an error.
  absl::Status Finish(IoResult result, std::string_view operation) {
    return std::exchange(socket_, nullptr)->Check(result, operation);
  }
  template <typename T>
  Poll<absl::StatusOr<T>> Finish(IoResult result, std::string_view operation,
                                 T value) {
    using Answer = Poll<absl::StatusOr<T>>;
    absl::Status error = Finish(result, operation);
    return error.ok() ? Answer(std::in_place, std::move(value))
                      : Answer(std::in_place, std::move(error));
  }

  Source::Waiter waiter_;

 private:
  Socket* socket_;
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_INTERNAL_SOCKET_H_
