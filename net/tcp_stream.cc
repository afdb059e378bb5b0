#include "pollen/net/tcp_stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/dns/happy_eyeballs.h"
#include "pollen/net/internal/socket_steps.h"
#include "pollen/reactors/internal/socket_calls.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/source.h"

namespace pollen {
namespace {

#ifdef __APPLE__
constexpr int kKeepIdle = TCP_KEEPALIVE;
#else
constexpr int kKeepIdle = TCP_KEEPIDLE;
#endif

// The kernel refuses what is out of its range.
int WholeSeconds(absl::Duration duration) {
  const int64_t seconds =
      absl::ToInt64Seconds(absl::Ceil(duration, absl::Seconds(1)));
  return static_cast<int>(std::clamp<int64_t>(seconds, -1, INT_MAX));
}

}  // namespace

Async<absl::StatusOr<TcpStream>> TcpStream::Connect(
    std::string_view host_and_port, const Resolver& resolver) {
  return ConnectToFirst(resolver, host_and_port,
                        [](SocketAddress peer) { return Connect(peer); });
}

Async<absl::StatusOr<TcpStream>> TcpStream::Connect(SocketAddress peer) {
  Reactor* const reactor = co_await internal::CurrentReactor();
  NewSocket socket;
  const IoResult result = reactor->Connect(peer.ToRaw(), socket);
  if (result < 0) {
    co_return internal::IoError(result, "connect to", peer.ToString());
  }
  TcpStream stream(std::make_unique<Socket>(std::move(socket), peer));
  POLLEN_CO_RETURN_IF_ERROR(
      co_await internal::FinishConnecting(stream.socket()));
  co_return stream;
}

absl::StatusOr<TcpStream> TcpStream::Adopt(Descriptor&& descriptor) {
  POLLEN_ASSIGN_OR_RETURN(
      const RawAddress peer,
      internal::PrepareToAdopt(descriptor.get(),
                               internal::SocketKind::kTcpStream));
  return TcpStream(std::make_unique<Socket>(std::move(descriptor),
                                            SocketAddress::FromRaw(peer)));
}

void TcpStream::ResetOnClose() {
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(native_handle(), SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
}

absl::Status TcpStream::SetNoDelay(bool on) {
  return socket().Check(internal::SetOption(native_handle(), IPPROTO_TCP,
                                            TCP_NODELAY, on ? 1 : 0),
                        "set no-delay towards");
}

absl::Status TcpStream::SetKeepAlive(
    const std::optional<KeepAlive>& keep_alive) {
  const auto set = [&](int level, int name, int value,
                       std::string_view operation) {
    return socket().Check(
        internal::SetOption(native_handle(), level, name, value), operation);
  };
  if (keep_alive.has_value()) {
    POLLEN_RETURN_IF_ERROR(set(IPPROTO_TCP, kKeepIdle,
                               WholeSeconds(keep_alive->idle),
                               "set keep-alive's idle time towards"));
    POLLEN_RETURN_IF_ERROR(set(IPPROTO_TCP, TCP_KEEPINTVL,
                               WholeSeconds(keep_alive->interval),
                               "set keep-alive's interval towards"));
    POLLEN_RETURN_IF_ERROR(set(IPPROTO_TCP, TCP_KEEPCNT, keep_alive->probes,
                               "set keep-alive's probes towards"));
  }
  return set(SOL_SOCKET, SO_KEEPALIVE, keep_alive.has_value() ? 1 : 0,
             "set keep-alive towards");
}

absl::StatusOr<SocketAddress> TcpStream::local_address() const {
  RawAddress raw;
  if (::getsockname(native_handle(), raw.get(), &raw.size) != 0) {
    return socket().Check(-errno, "get the local address towards");
  }
  return SocketAddress::FromRaw(raw);
}

}  // namespace pollen
