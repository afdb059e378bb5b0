// TcpListener: accepts TCP connections.
//
// It reuses an address in TIME_WAIT. By default it takes the largest backlog
// that the system allows, and on "[::]" serves IPv4 too; see BindOptions.
//
// Threads: any task or thread may use or destroy it, and several may accept at
// once. It belongs to the runtime that first polls an Accept; after that
// runtime has ended, Accept gives kFailedPrecondition. Lifetime: it must
// outlive its futures. Dropping it frees the port at once.

#ifndef POLLEN_NET_TCP_LISTENER_H_
#define POLLEN_NET_TCP_LISTENER_H_

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/net/internal/socket.h"
#include "pollen/net/socket_address.h"
#include "pollen/net/tcp_stream.h"
#include "pollen/reactors/bind_options.h"  // IWYU pragma: export
#include "pollen/reactors/descriptor.h"

namespace pollen {

class TcpListener {
 public:
  // Takes what Resolve does, and binds to the first of a name's addresses that
  // this machine has. Port 0 picks a free one.
  static Async<absl::StatusOr<TcpListener>> Bind(std::string_view address,
                                                 BindOptions options = {});
  static Async<absl::StatusOr<TcpListener>> Bind(SocketAddress address,
                                                 BindOptions options = {});

  // Takes over a listening socket, such as one from systemd, and makes it
  // non-blocking, close-on-exec and no-delay. On an error the caller keeps it.
  static absl::StatusOr<TcpListener> Adopt(Descriptor&& descriptor);

  // It passes over connections that failed in the queue, and while the process
  // is out of descriptors or memory it waits, trying again within 50 ms.
  // If dropped: nothing is lost; the next Accept gets the connection.
  Async<absl::StatusOr<TcpStream>> Accept() {
    return AcceptOn(internal::NotMovedFrom(socket_));
  }

  // Takes the socket out of the runtime, still listening and with its queue. No
  // Accept may be pending. If dropped: it is closed.
  Async<absl::StatusOr<Descriptor>> Release() &&;

  const SocketAddress& local_address() const {
    return internal::NotMovedFrom(socket_).address();
  }

  // For setsockopt and the like. Do not accept on it or close it. To share it
  // with another process, Release it and Adopt a duplicate.
  int native_handle() const { return internal::NotMovedFrom(socket_).fd(); }

 private:
  using Socket = internal::NamedSocket<SocketAddress>;

  explicit TcpListener(std::unique_ptr<Socket> socket)
      : socket_(std::move(socket)) {}

  static Async<absl::StatusOr<TcpListener>> BindTo(
      Async<absl::StatusOr<std::vector<SocketAddress>>> lookup,
      BindOptions options);
  static Async<absl::StatusOr<TcpStream>> AcceptOn(Socket& listener);

  std::unique_ptr<Socket> socket_;
};

}  // namespace pollen

#endif  // POLLEN_NET_TCP_LISTENER_H_
