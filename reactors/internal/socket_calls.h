// The system calls that make and end TCP sockets, with the differences between
// kernels smoothed over. Each returns zero, or an errno negated. New sockets
// are non-blocking and close-on-exec, and connections have no-delay set.

#ifndef POLLEN_REACTORS_INTERNAL_SOCKET_CALLS_H_
#define POLLEN_REACTORS_INTERNAL_SOCKET_CALLS_H_

#include <sys/socket.h>

#include "pollen/reactors/descriptor.h"

namespace pollen::internal {

// Replaces `address` with the one that was bound.
int ListenTcp(sockaddr* address, socklen_t* size, Descriptor& listener);

int StartConnectTcp(const sockaddr* address, socklen_t size,
                    Descriptor& connection);

// Gives -EAGAIN while the handshake goes on.
int ConnectVerdict(int connection);

// Gives -EINTR for a connection that failed while it was queued.
int AcceptTcp(int listener, sockaddr* peer, socklen_t* size,
              Descriptor& connection);

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_INTERNAL_SOCKET_CALLS_H_
