// TcpStream: a TCP connection. stream_socket.h has its reads and writes, and
// its contract for threads and lifetime. Dropping it closes the connection.

#ifndef POLLEN_NET_TCP_STREAM_H_
#define POLLEN_NET_TCP_STREAM_H_

#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/async.h"
#include "pollen/net/dns/resolver.h"
#include "pollen/net/internal/socket.h"
#include "pollen/net/socket_address.h"
#include "pollen/net/split.h"
#include "pollen/net/stream_socket.h"  // IWYU pragma: export
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/source.h"

namespace pollen {

// How to notice a peer that has vanished. Times are rounded up to seconds.
struct KeepAlive {
  absl::Duration idle = absl::Seconds(60);      // Before the first probe.
  absl::Duration interval = absl::Seconds(15);  // Between probes.
  int probes = 4;                               // Unanswered, to break it.
};

class TcpStream : public StreamSocket {
 public:
  // Takes "example.com:80", "10.0.0.1:80" or "[::1]:80", and races a name's
  // addresses; see dns/happy_eyeballs.h. It sets no time limit of its own.
  // If dropped: the lookup and the attempts are abandoned.
  static Async<absl::StatusOr<TcpStream>> Connect(
      std::string_view host_and_port, const Resolver& resolver = {});
  static Async<absl::StatusOr<TcpStream>> Connect(SocketAddress peer);

  // Takes over a connected socket, and makes it non-blocking, close-on-exec and
  // no-delay. On an error the caller keeps it.
  static absl::StatusOr<TcpStream> Adopt(Descriptor&& descriptor);

  // See split.h.
  Halves<TcpStream> Split() && { return pollen::Split(std::move(*this)); }

  // Makes dropping it a reset: the peer gets an error instead of a clean end,
  // and what it has not yet received is lost.
  void ResetOnClose();

  // On by default, so small writes leave at once.
  absl::Status SetNoDelay(bool on);

  // Off by default, and with std::nullopt.
  absl::Status SetKeepAlive(const std::optional<KeepAlive>& keep_alive);

  const SocketAddress& peer_address() const {
    return static_cast<Socket&>(socket()).address();
  }
  absl::StatusOr<SocketAddress> local_address() const;

 private:
  friend class TcpListener;

  class Socket final : public internal::NamedSocket<SocketAddress> {
   public:
    using NamedSocket::NamedSocket;
    Protocol protocol() const override { return Protocol::kTcp; }
  };

  explicit TcpStream(std::unique_ptr<Socket> socket)
      : StreamSocket(std::move(socket)) {}
};

}  // namespace pollen

#endif  // POLLEN_NET_TCP_STREAM_H_
