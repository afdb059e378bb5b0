#include "pollen/reactors/internal/socket_calls.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

namespace pollen::internal {
namespace {

bool SetOption(int socket, int level, int name, int value) {
  return ::setsockopt(socket, level, name, &value, sizeof(value)) == 0;
}

#ifdef __APPLE__

// macOS cannot set these flags as it creates the descriptor.
int WithFlags(int fd) {
  if (fd >= 0) {
    ::fcntl(fd, F_SETFD, FD_CLOEXEC);
    ::fcntl(fd, F_SETFL, O_NONBLOCK);
    SetOption(fd, SOL_SOCKET, SO_NOSIGPIPE, 1);
  }
  return fd;
}
int CreateSocket(int family) {
  return WithFlags(::socket(family, SOCK_STREAM, 0));
}
int AcceptSocket(int listener, sockaddr* peer, socklen_t* size) {
  // With no descriptor free, macOS would drop the connection, not keep it.
  const int spare = ::fcntl(listener, F_DUPFD_CLOEXEC, 0);
  if (spare < 0) return -1;
  ::close(spare);
  const int fd = WithFlags(::accept(listener, peer, size));
  if (fd < 0 || *size > 0) return fd;
  ::close(fd);  // No address is how it hands over an aborted connection.
  errno = ECONNABORTED;
  return -1;
}

#else

constexpr int kFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;
int CreateSocket(int family) {
  return ::socket(family, SOCK_STREAM | kFlags, 0);
}
int AcceptSocket(int listener, sockaddr* peer, socklen_t* size) {
  return ::accept4(listener, peer, size, kFlags);
}

#endif

// Dual stack is set outright because its default differs between systems.
// Accepted connections inherit no-delay from their listener.
int CreateTcp(int family, Descriptor& socket) {
  socket = Descriptor(CreateSocket(family));
  const bool ok = socket &&
                  SetOption(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1) &&
                  (family != AF_INET6 ||
                   SetOption(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0));
  return ok ? 0 : -errno;
}

// Errors that accept reports for one connection rather than for the listener.
bool ConcernsOneConnection(int error) {
  switch (error) {
    case ECONNABORTED:
    case EHOSTDOWN:
    case EHOSTUNREACH:
    case ENETDOWN:
    case ENETUNREACH:
    case ENOPROTOOPT:
    case EOPNOTSUPP:
    case EPROTO:
#ifdef ENONET
    case ENONET:
#endif
      return true;
    default:
      return false;
  }
}

}  // namespace

int ListenTcp(sockaddr* address, socklen_t* size, Descriptor& listener) {
  if (const int error = CreateTcp(address->sa_family, listener)) return error;
  const int fd = listener.get();
  // The kernel clamps the backlog to its own limit.
  const bool ok = SetOption(fd, SOL_SOCKET, SO_REUSEADDR, 1) &&
                  ::bind(fd, address, *size) == 0 &&
                  ::listen(fd, INT_MAX) == 0 &&
                  ::getsockname(fd, address, size) == 0;
  return ok ? 0 : -errno;
}

int StartConnectTcp(const sockaddr* address, socklen_t size,
                    Descriptor& connection) {
  if (const int error = CreateTcp(address->sa_family, connection)) return error;
  // An interrupted connect goes on in the background too.
  const bool started = ::connect(connection.get(), address, size) == 0 ||
                       errno == EINPROGRESS || errno == EINTR;
  return started ? 0 : -errno;
}

int ConnectVerdict(int connection) {
  sockaddr_storage peer{};
  socklen_t size = sizeof(peer);
  if (::getpeername(connection, reinterpret_cast<sockaddr*>(&peer), &size) ==
      0) {
    return 0;
  }
  int error = 0;
  size = sizeof(error);
  if (::getsockopt(connection, SOL_SOCKET, SO_ERROR, &error, &size) != 0) {
    return -errno;
  }
  return error == 0 ? -EAGAIN : -error;
}

int AcceptTcp(int listener, sockaddr* peer, socklen_t* size,
              Descriptor& connection) {
  const int fd = AcceptSocket(listener, peer, size);
  if (fd < 0) return ConcernsOneConnection(errno) ? -EINTR : -errno;
  connection = Descriptor(fd);
  return 0;
}

}  // namespace pollen::internal
