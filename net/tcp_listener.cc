#include "pollen/net/tcp_listener.h"

#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/dns/resolver.h"
#include "pollen/net/internal/socket_steps.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/source.h"

namespace pollen {

Async<absl::StatusOr<TcpListener>> TcpListener::Bind(std::string_view address,
                                                     BindOptions options) {
  return BindTo(Resolve(address), options);
}

Async<absl::StatusOr<TcpListener>> TcpListener::Bind(SocketAddress address,
                                                     BindOptions options) {
  return Bind(address.ToString(), options);
}

Async<absl::StatusOr<TcpListener>> TcpListener::BindTo(internal::Lookup lookup,
                                                       BindOptions options) {
  POLLEN_CO_ASSIGN_OR_RETURN(
      NewSocket socket,
      co_await internal::BindFirst(std::move(lookup), &Reactor::Listen, options,
                                   "listen on"));
  const SocketAddress bound = SocketAddress::FromRaw(socket.address);
  co_return TcpListener(
      std::make_unique<TcpStream::Socket>(std::move(socket), bound));
}

absl::StatusOr<TcpListener> TcpListener::Adopt(Descriptor&& descriptor) {
  POLLEN_ASSIGN_OR_RETURN(
      const RawAddress bound,
      internal::PrepareToAdopt(descriptor.get(),
                               internal::SocketKind::kTcpListener));
  // Not as Protocol::kTcp, since other processes may go on accepting from it.
  return TcpListener(std::make_unique<Socket>(std::move(descriptor),
                                              SocketAddress::FromRaw(bound)));
}

Async<absl::StatusOr<Descriptor>> TcpListener::Release() && {
  return internal::Surrender(std::move(socket_));
}

Async<absl::StatusOr<TcpStream>> TcpListener::AcceptOn(Socket& listener) {
  NewSocket accepted;
  POLLEN_CO_RETURN_IF_ERROR(co_await internal::AcceptOn(listener, accepted));
  const SocketAddress peer = SocketAddress::FromRaw(accepted.address);
  TcpStream stream(
      std::make_unique<TcpStream::Socket>(std::move(accepted), peer));
  // What queued before Adopt has not inherited it.
  if (listener.protocol() != Protocol::kTcp) {
    stream.SetNoDelay(true).IgnoreError();
  }
  co_return stream;
}

}  // namespace pollen
