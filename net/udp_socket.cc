#include "pollen/net/udp_socket.h"

#include <sys/socket.h>

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/dns/resolver.h"
#include "pollen/net/internal/socket_steps.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/source.h"

namespace pollen {
namespace {

RawAddress RawFor(const SocketAddress& address, bool socket_is_ipv6) {
  return socket_is_ipv6 ? address.ToRawIpv6() : address.ToRaw();
}

Async<absl::Status> SetPeer(internal::Socket& socket, SocketAddress peer,
                            bool is_ipv6) {
  Source::Waiter waiter;
  const IoResult result = co_await PollFn([&](Context& cx) {
    return socket.source(cx).PollSetPeer(cx, waiter, RawFor(peer, is_ipv6));
  });
  co_return socket.Check(result, absl::StrCat("connect to ", peer, " from"));
}

}  // namespace

Poll<absl::StatusOr<Datagram>> internal::RecvFromFuture::poll(Context& cx) {
  Envelope envelope;
  const Poll<IoResult> result =
      source(cx).PollReceiveFrom(cx, waiter_, buffer_, envelope);
  if (result.is_pending()) return Pending();
  return Finish(*result, "receive on",
                Datagram{.size = static_cast<size_t>(*result),
                         .sender = SocketAddress::FromRaw(envelope.sender),
                         .truncated = envelope.truncated});
}

Poll<absl::Status> internal::SendToFuture::poll(Context& cx) {
  const RawAddress to = RawFor(to_.value_or(SocketAddress()), is_ipv6_);
  const Poll<IoResult> result = source(cx).PollSendTo(
      cx, waiter_, bytes_, to_.has_value() ? &to : nullptr);
  if (result.is_pending()) return Pending();
  if (*result < 0 && to_.has_value()) {
    return Ready(Finish(*result, absl::StrCat("send to ", *to_, " from")));
  }
  return Ready(Finish(*result, "send from"));
}

UdpSocket::UdpSocket(NewSocket&& socket)
    : is_ipv6_(socket.address.storage.ss_family == AF_INET6) {
  const SocketAddress bound = SocketAddress::FromRaw(socket.address);
  socket_ = std::make_unique<Socket>(std::move(socket), bound);
}

Async<absl::StatusOr<UdpSocket>> UdpSocket::Bind(std::string_view address,
                                                 BindOptions options) {
  return BindTo(Resolve(address), options);
}

Async<absl::StatusOr<UdpSocket>> UdpSocket::Bind(SocketAddress address,
                                                 BindOptions options) {
  return Bind(address.ToString(), options);
}

Async<absl::StatusOr<UdpSocket>> UdpSocket::BindTo(internal::Lookup lookup,
                                                   BindOptions options) {
  POLLEN_CO_ASSIGN_OR_RETURN(
      NewSocket socket,
      co_await internal::BindFirst(std::move(lookup), &Reactor::BindUdp,
                                   options, "bind to"));
  co_return UdpSocket(std::move(socket));
}

absl::StatusOr<UdpSocket> UdpSocket::Adopt(Descriptor&& descriptor) {
  NewSocket socket;
  POLLEN_ASSIGN_OR_RETURN(
      socket.address,
      internal::PrepareToAdopt(descriptor.get(), internal::SocketKind::kUdp));
  socket.descriptor = std::move(descriptor);
  return UdpSocket(std::move(socket));
}

Async<absl::Status> UdpSocket::Connect(SocketAddress peer) {
  return SetPeer(socket(), peer, is_ipv6_);
}

Async<absl::StatusOr<Descriptor>> UdpSocket::Release() && {
  return internal::Surrender(std::move(socket_));
}

}  // namespace pollen
