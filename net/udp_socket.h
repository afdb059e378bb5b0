// UdpSocket: sends and receives datagrams.
//
// An error concerns one call, and the socket can go on being used. It may be
// about an earlier datagram: a connected socket learns in this way that nobody
// listens. Errors name the address and keep errno (see ErrnoOf).
//
// Threads: any task or thread may use or destroy it, and several may send and
// receive at once. It belongs to the runtime that first polls it; after that
// runtime has ended, every operation gives kFailedPrecondition. Lifetime: it
// must outlive its futures, though it may be moved meanwhile, and so must the
// buffers given to them. Dropping it frees the port: for the next Bind at once,
// and on io_uring for other processes a moment later.

#ifndef POLLEN_NET_UDP_SOCKET_H_
#define POLLEN_NET_UDP_SOCKET_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/net/internal/socket.h"
#include "pollen/net/socket_address.h"
#include "pollen/reactors/bind_options.h"  // IWYU pragma: export
#include "pollen/reactors/descriptor.h"    // IWYU pragma: export

namespace pollen {

struct Datagram {
  size_t size = 0;  // In the buffer. Zero is an empty datagram, not an end.
  SocketAddress sender;
  bool truncated = false;  // It did not fit, and the rest is gone.
};

namespace internal {

class [[nodiscard]] RecvFromFuture : SocketOperation {
 public:
  using Output = absl::StatusOr<Datagram>;
  RecvFromFuture(Socket& socket, std::span<char> buffer)
      : SocketOperation(socket), buffer_(buffer) {}
  Poll<Output> poll(Context& cx);

 private:
  std::span<char> buffer_;
};

class [[nodiscard]] SendToFuture : SocketOperation {
 public:
  using Output = absl::Status;
  SendToFuture(Socket& socket, std::string_view bytes,
               std::optional<SocketAddress> to, bool is_ipv6)
      : SocketOperation(socket), bytes_(bytes), to_(to), is_ipv6_(is_ipv6) {}
  Poll<Output> poll(Context& cx);

 private:
  std::string_view bytes_;
  std::optional<SocketAddress> to_;
  bool is_ipv6_;
};

}  // namespace internal

class UdpSocket {
 public:
  // A buffer of this size truncates nothing.
  static constexpr size_t kMaxDatagram = 65'535;

  // Takes what Resolve does, and binds to the first of a name's addresses that
  // this machine has. Port 0 picks a free one.
  static Async<absl::StatusOr<UdpSocket>> Bind(std::string_view address,
                                               BindOptions options = {});
  static Async<absl::StatusOr<UdpSocket>> Bind(SocketAddress address,
                                               BindOptions options = {});

  // Takes over a bound socket, and makes it non-blocking and close-on-exec. On
  // an error the caller keeps it.
  static absl::StatusOr<UdpSocket> Adopt(Descriptor&& descriptor);

  // Gives absl::StatusOr<Datagram>. If dropped: nothing is lost.
  internal::RecvFromFuture RecvFrom(std::span<char> buffer) {
    return {socket(), buffer};
  }

  // Gives absl::Status once the kernel has the whole datagram, which may be
  // empty. If dropped: nothing was sent.
  internal::SendToFuture SendTo(std::string_view bytes,
                                const SocketAddress& to) {
    return {socket(), bytes, to, is_ipv6_};
  }

  // From now on only datagrams from `peer` are let in, and Send sends there.
  Async<absl::Status> Connect(SocketAddress peer);
  internal::SendToFuture Send(std::string_view bytes) {
    return {socket(), bytes, std::nullopt, is_ipv6_};
  }

  // Takes the socket out of the runtime, with its queue. No other operation may
  // be pending. If dropped: it is closed.
  Async<absl::StatusOr<Descriptor>> Release() &&;

  // As it was bound.
  const SocketAddress& local_address() const { return socket().address(); }

  // For setsockopt, as in joining a multicast group. Do not read or close it.
  int native_handle() const { return socket().fd(); }

 private:
  using Socket = internal::NamedSocket<SocketAddress>;

  explicit UdpSocket(NewSocket&& socket);

  static Async<absl::StatusOr<UdpSocket>> BindTo(
      Async<absl::StatusOr<std::vector<SocketAddress>>> lookup,
      BindOptions options);

  Socket& socket() const { return internal::NotMovedFrom(socket_); }

  bool is_ipv6_;
  std::unique_ptr<Socket> socket_;
};

}  // namespace pollen

#endif  // POLLEN_NET_UDP_SOCKET_H_
