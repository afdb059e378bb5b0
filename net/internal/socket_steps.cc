#include "pollen/net/internal/socket_steps.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/internal/socket_calls.h"
#include "pollen/reactors/sleep.h"

namespace pollen::internal {
namespace {

// The connection stays queued and no event announces relief, so trying at once
// would spin, and waiting for an event would hang.
bool IsShortage(IoResult result) {
  return result == -EMFILE || result == -ENFILE || result == -ENOBUFS ||
         result == -ENOMEM;
}

struct Traits {
  std::string_view name;
  bool is_unix;
  int type;
  bool listens;
};

// By SocketKind.
constexpr std::array<Traits, 5> kTraits = {{
    {"a TCP connection", false, SOCK_STREAM, false},
    {"a listening TCP socket", false, SOCK_STREAM, true},
    {"a UDP socket", false, SOCK_DGRAM, false},
    {"a Unix stream connection", true, SOCK_STREAM, false},
    {"a listening Unix stream socket", true, SOCK_STREAM, true},
}};

bool Matches(int fd, int family, const Traits& wanted) {
#ifndef __APPLE__  // It does not tell.
  if ((GetOption(fd, SO_ACCEPTCONN) != 0) != wanted.listens) return false;
#endif
  return GetOption(fd, SO_TYPE) == wanted.type &&
         (wanted.is_unix ? family == AF_UNIX
                         : family == AF_INET || family == AF_INET6);
}

}  // namespace

int GetOption(int fd, int name) {
  int value = 0;
  socklen_t size = sizeof(value);
  ::getsockopt(fd, SOL_SOCKET, name, &value, &size);
  return value;
}

absl::Duration BackOff::Next() {
  return wait_ = std::min(wait_ * 2, absl::Milliseconds(50));
}

Async<IoResult> BindWith(absl::FunctionRef<IoResult(Reactor&)> bind) {
  // A busy process may always have some socket on its way out.
  const Instant limit = Now() + absl::Seconds(1);
  for (BackOff back_off;; co_await Sleep(back_off.Next())) {
    // Pairs with the release in KernelSource::EndLingering.
    const int lingering = lingering_addresses.load(std::memory_order_acquire);
    const IoResult result = bind(*co_await CurrentReactor());
    if (result != -EADDRINUSE || lingering == 0 || Now() > limit) {
      co_return result;
    }
  }
}

Async<absl::StatusOr<NewSocket>> BindFirst(Lookup lookup, Binder binder,
                                           BindOptions options,
                                           const char* operation) {
  POLLEN_CO_ASSIGN_OR_RETURN(const std::vector<SocketAddress> addresses,
                             co_await std::move(lookup));
  absl::Status error;
  for (const SocketAddress& address : addresses) {
    NewSocket socket;
    const IoResult result = co_await BindWith([&](Reactor& reactor) {
      return (reactor.*binder)(address.ToRaw(), options, socket);
    });
    if (result >= 0) co_return socket;
    error = IoError(result, operation, address.ToString());
    // Not for a port in use: clients of the name would reach the other server.
    if (result != -EADDRNOTAVAIL && result != -EAFNOSUPPORT) break;
  }
  co_return error;
}

Async<absl::Status> AcceptOn(Socket& listener, NewSocket& accepted) {
  Source::Waiter waiter;
  const auto accept = [&](Context& cx) {
    return listener.source(cx).PollAccept(cx, waiter, accepted);
  };
  IoResult result = co_await PollFn(accept);
  for (BackOff back_off; IsShortage(result);) {
    co_await Sleep(back_off.Next());
    result = co_await PollFn(accept);
  }
  co_return listener.Check(result, "accept on");
}

Async<absl::Status> FinishConnecting(Socket& socket) {
  Source::Waiter waiter;
  const IoResult result = co_await PollFn(
      [&](Context& cx) { return socket.source(cx).PollConnect(cx, waiter); });
  co_return socket.Check(result, "connect to");
}

Async<absl::StatusOr<Descriptor>> Surrender(std::unique_ptr<Socket> socket,
                                            std::string* unread) {
  Source::Waiter waiter;
  Descriptor descriptor;
  std::string none;
  const IoResult result = co_await PollFn([&](Context& cx) {
    return NotMovedFrom(socket).source(cx).PollSurrender(
        cx, waiter, descriptor, unread != nullptr ? *unread : none);
  });
  POLLEN_CO_RETURN_IF_ERROR(socket->Check(result, "release"));
  // As on a reactor that, receiving ahead, has met the error already.
  if (unread != nullptr) {
    POLLEN_CO_RETURN_IF_ERROR(
        socket->Check(-GetOption(descriptor.get(), SO_ERROR), "release"));
  }
  co_return descriptor;
}

absl::StatusOr<RawAddress> PrepareToAdopt(int fd, SocketKind kind) {
  const Traits& wanted = kTraits[static_cast<size_t>(kind)];
  const std::string operation = absl::StrCat("adopt descriptor ", fd);
  RawAddress address;
  if (::getsockname(fd, address.get(), &address.size) != 0) {
    return ErrnoStatus(errno, operation);
  }
  if (!Matches(fd, address.storage.ss_family, wanted)) {
    return absl::InvalidArgumentError(
        absl::StrCat(operation, ": it is not ", wanted.name));
  }
  const bool is_stream = wanted.type == SOCK_STREAM;
  if (is_stream && !wanted.listens) {
    address = RawAddress();
    if (::getpeername(fd, address.get(), &address.size) != 0) {
      return ErrnoStatus(errno, operation);
    }
  }
  int result = SetFlags(fd);
  if (result == 0 && is_stream && !wanted.is_unix) {
    result = SetOption(fd, IPPROTO_TCP, TCP_NODELAY, 1);
  }
  if (result != 0) return ErrnoStatus(-result, operation);
  return address;
}

}  // namespace pollen::internal
