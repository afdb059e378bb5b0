// The system calls that make sockets, with the differences between kernels
// smoothed over. Each returns zero, or an errno negated. New sockets are
// non-blocking and close-on-exec, and TCP connections have no-delay set.

#ifndef POLLEN_REACTORS_INTERNAL_SOCKET_CALLS_H_
#define POLLEN_REACTORS_INTERNAL_SOCKET_CALLS_H_

#include <sys/socket.h>

#include <atomic>

#include "pollen/reactors/bind_options.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::internal {

// How many of this process's dropped sockets still hold an address, because
// io_uring has yet to let go of them. A bind that fails meanwhile may not
// later.
inline std::atomic<int> lingering_addresses = 0;

int SetOption(int socket, int level, int name, int value);

// Gives a socket made elsewhere the flags of a new one.
int SetFlags(int socket);

// A SOCK_STREAM also listens. Replaces `address` with the one that was bound.
int BindSocket(int type, sockaddr* address, socklen_t* size,
               const BindOptions& options, Descriptor& socket);

// Gives -EAGAIN if a Unix listener's queue is full; nothing has started then.
int StartConnect(const sockaddr* address, socklen_t size,
                 Descriptor& connection);

// Gives -EAGAIN while the handshake goes on.
int ConnectVerdict(int connection);

// Gives -EINTR for a connection that failed while it was queued.
int AcceptConnection(int listener, sockaddr* peer, socklen_t* size,
                     Descriptor& connection);

int MakeUnixPair(Descriptor& first, Descriptor& second);

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_INTERNAL_SOCKET_CALLS_H_
