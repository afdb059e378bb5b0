#include "pollen/net/tcp_listener.h"

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/sleep.h"
#include "pollen/reactors/source.h"

namespace pollen {
namespace {

constexpr absl::Duration kFirstBackOff = absl::Milliseconds(1);
constexpr absl::Duration kLongestBackOff = absl::Milliseconds(50);

// The connection stays queued and no event announces relief, so trying at once
// would spin, and waiting for an event would hang.
bool IsShortage(IoResult result) {
  return result == -EMFILE || result == -ENFILE || result == -ENOBUFS ||
         result == -ENOMEM;
}

}  // namespace

Async<absl::StatusOr<TcpListener>> TcpListener::Bind(std::string_view address) {
  return BindTo(SocketAddress::Parse(address));
}

Async<absl::StatusOr<TcpListener>> TcpListener::Bind(SocketAddress address) {
  return BindTo(address);
}

Async<absl::StatusOr<TcpListener>> TcpListener::BindTo(
    absl::StatusOr<SocketAddress> address) {
  POLLEN_CO_ASSIGN_OR_RETURN(const SocketAddress wanted, std::move(address));
  Reactor* const reactor = co_await internal::CurrentReactor();
  NewSocket socket;
  const IoResult result = reactor->Listen(wanted.ToRaw(), socket);
  if (result < 0) co_return internal::IoError(result, "listen on", wanted);
  const SocketAddress bound = SocketAddress::FromRaw(socket.address);
  co_return TcpListener(std::move(socket), bound);
}

Async<absl::StatusOr<TcpStream>> TcpListener::Accept() {
  return AcceptOn(internal::NotMovedFrom(socket_.get()));
}

Async<absl::StatusOr<TcpStream>> TcpListener::AcceptOn(
    internal::Socket& listener) {
  NewSocket accepted;
  Source::Waiter waiter;
  const auto accept = [&](Context& cx) {
    return listener.source(cx).PollAccept(cx, waiter, accepted);
  };
  IoResult result = co_await PollFn(accept);
  for (absl::Duration back_off = kFirstBackOff; IsShortage(result);
       back_off = std::min(back_off * 2, kLongestBackOff)) {
    co_await Sleep(back_off);
    result = co_await PollFn(accept);
  }
  if (result < 0) {
    co_return internal::IoError(result, "accept on", listener.address());
  }
  const SocketAddress peer = SocketAddress::FromRaw(accepted.address);
  co_return TcpStream(std::move(accepted), peer);
}

}  // namespace pollen
