// The steps in a socket's life that TCP, UDP and Unix sockets share.

#ifndef POLLEN_NET_INTERNAL_SOCKET_STEPS_H_
#define POLLEN_NET_INTERNAL_SOCKET_STEPS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/async.h"
#include "pollen/net/internal/socket.h"
#include "pollen/net/socket_address.h"
#include "pollen/reactors/bind_options.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/source.h"

namespace pollen::internal {

// At level SOL_SOCKET. Zero on an error.
int GetOption(int fd, int name);

// The waits between tries at something whose end no event announces.
class BackOff {
 public:
  absl::Duration Next();

 private:
  absl::Duration wait_ = absl::Microseconds(500);
};

// Calls `bind` with the reactor. If the address is taken, and may be held only
// by a socket that has been dropped, it waits for that to go.
Async<IoResult> BindWith(absl::FunctionRef<IoResult(Reactor&)> bind);

using Lookup = Async<absl::StatusOr<std::vector<SocketAddress>>>;
using Binder = IoResult (Reactor::*)(const RawAddress&, const BindOptions&,
                                     NewSocket&);

// Binds to the first of the addresses that this machine has.
Async<absl::StatusOr<NewSocket>> BindFirst(Lookup lookup, Binder binder,
                                           BindOptions options,
                                           const char* operation);

// Passes over connections that failed in the queue, and waits out a shortage of
// descriptors or memory. It takes effect only in the poll that finishes it.
Async<absl::Status> AcceptOn(Socket& listener, NewSocket& accepted);

Async<absl::Status> FinishConnecting(Socket& socket);

// Only a stream has `unread`.
Async<absl::StatusOr<Descriptor>> Surrender(std::unique_ptr<Socket> socket,
                                            std::string* unread = nullptr);

enum class SocketKind : uint8_t {
  kTcpStream,
  kTcpListener,
  kUdp,
  kUnixStream,
  kUnixListener
};

// Checks that `fd` is of that kind, and sets it up as a new one would be. Gives
// a stream's peer, or else the socket's own address.
absl::StatusOr<RawAddress> PrepareToAdopt(int fd, SocketKind kind);

}  // namespace pollen::internal

#endif  // POLLEN_NET_INTERNAL_SOCKET_STEPS_H_
