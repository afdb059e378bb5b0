#include "pollen/net/tcp_stream.h"

#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/source.h"

namespace pollen {

Async<absl::StatusOr<TcpStream>> TcpStream::Connect(std::string_view address) {
  return ConnectTo(SocketAddress::Parse(address));
}

Async<absl::StatusOr<TcpStream>> TcpStream::Connect(SocketAddress address) {
  return ConnectTo(address);
}

Async<absl::StatusOr<TcpStream>> TcpStream::ConnectTo(
    absl::StatusOr<SocketAddress> address) {
  POLLEN_CO_ASSIGN_OR_RETURN(const SocketAddress peer, std::move(address));
  Reactor* const reactor = co_await internal::CurrentReactor();
  NewSocket socket;
  IoResult result = reactor->Connect(peer.ToRaw(), socket);
  if (result >= 0) {
    TcpStream stream(std::move(socket), peer);
    Source::Waiter waiter;
    result = co_await PollFn([&](Context& cx) {
      return stream.socket_->source(cx).PollConnect(cx, waiter);
    });
    if (result >= 0) co_return stream;
  }
  co_return internal::IoError(result, "connect to", peer);
}

}  // namespace pollen
