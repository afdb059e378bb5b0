// TcpListener: accepts TCP connections.
//
// It reuses an address in TIME_WAIT, takes the largest backlog that the system
// allows, and on "[::]" serves IPv4 too.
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

#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/net/internal/socket.h"
#include "pollen/net/socket_address.h"
#include "pollen/net/tcp_stream.h"

namespace pollen {

class TcpListener {
 public:
  // Takes what SocketAddress::Parse does. Port 0 picks a free one.
  static Async<absl::StatusOr<TcpListener>> Bind(std::string_view address);
  static Async<absl::StatusOr<TcpListener>> Bind(SocketAddress address);

  // It passes over connections that failed in the queue, and while the process
  // is out of descriptors or memory it waits, trying again within 50 ms.
  // If dropped: nothing is lost; the next Accept gets the connection.
  Async<absl::StatusOr<TcpStream>> Accept();

  const SocketAddress& local_address() const { return socket_->address(); }

 private:
  TcpListener(NewSocket socket, const SocketAddress& local)
      : socket_(std::make_unique<internal::Socket>(std::move(socket), local)) {}

  static Async<absl::StatusOr<TcpListener>> BindTo(
      absl::StatusOr<SocketAddress> address);
  static Async<absl::StatusOr<TcpStream>> AcceptOn(internal::Socket& listener);

  std::unique_ptr<internal::Socket> socket_;
};

}  // namespace pollen

#endif  // POLLEN_NET_TCP_LISTENER_H_
