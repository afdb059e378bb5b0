#include "pollen/reactors/internal/socket_calls.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace pollen::internal {
namespace {

int OrErrno(int result) { return result < 0 ? -errno : 0; }

#ifdef SO_REUSEPORT_LB
constexpr int kReusePort = SO_REUSEPORT_LB;  // FreeBSD's other does not spread.
#else
constexpr int kReusePort = SO_REUSEPORT;
#endif

#ifdef __APPLE__

// macOS cannot set the flags as it creates the descriptor.
constexpr int kFlags = 0;
int WithFlags(int fd) {
  if (fd >= 0) SetFlags(fd);
  return fd;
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
int WithFlags(int fd) { return fd; }
int AcceptSocket(int listener, sockaddr* peer, socklen_t* size) {
  return ::accept4(listener, peer, size, kFlags);
}

#endif

bool IsTcp(int family, int type) {
  return family != AF_UNIX && type == SOCK_STREAM;
}

// Dual stack is set outright because its default differs between systems.
// Accepted connections inherit no-delay from their listener.
int CreateSocket(int family, int type, bool dual_stack, Descriptor& socket) {
  socket = Descriptor(WithFlags(::socket(family, type | kFlags, 0)));
  const int fd = socket.get();
  const bool ok =
      socket &&
      (!IsTcp(family, type) ||
       SetOption(fd, IPPROTO_TCP, TCP_NODELAY, 1) == 0) &&
      (family != AF_INET6 ||
       SetOption(fd, IPPROTO_IPV6, IPV6_V6ONLY, dual_stack ? 0 : 1) == 0);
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

int SetOption(int socket, int level, int name, int value) {
  return OrErrno(::setsockopt(socket, level, name, &value, sizeof(value)));
}

int SetFlags(int socket) {
#ifdef __APPLE__
  SetOption(socket, SOL_SOCKET, SO_NOSIGPIPE, 1);
#endif
  int on = 1;
  if (::ioctl(socket, FIONBIO, &on) != 0) return -errno;
  return OrErrno(::fcntl(socket, F_SETFD, FD_CLOEXEC));
}

int BindSocket(int type, sockaddr* address, socklen_t* size,
               const BindOptions& options, Descriptor& socket) {
  const int family = address->sa_family;
  if (const int error =
          CreateSocket(family, type, options.dual_stack, socket)) {
    return error;
  }
  const int fd = socket.get();
  // On UDP, SO_REUSEADDR would let another socket take the datagrams.
  const bool ok =
      (!IsTcp(family, type) ||
       SetOption(fd, SOL_SOCKET, SO_REUSEADDR, 1) == 0) &&
      (!options.reuse_port || SetOption(fd, SOL_SOCKET, kReusePort, 1) == 0) &&
      ::bind(fd, address, *size) == 0 &&
      (type != SOCK_STREAM || ::listen(fd, options.backlog) == 0) &&
      ::getsockname(fd, address, size) == 0;
  return ok ? 0 : -errno;
}

int StartConnect(const sockaddr* address, socklen_t size,
                 Descriptor& connection) {
  if (const int error = CreateSocket(address->sa_family, SOCK_STREAM,
                                     /*dual_stack=*/true, connection)) {
    return error;
  }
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

int AcceptConnection(int listener, sockaddr* peer, socklen_t* size,
                     Descriptor& connection) {
  const int fd = AcceptSocket(listener, peer, size);
  if (fd < 0) return ConcernsOneConnection(errno) ? -EINTR : -errno;
  connection = Descriptor(fd);
  return 0;
}

int MakeUnixPair(Descriptor& first, Descriptor& second) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | kFlags, 0, ends.data()) != 0) {
    return -errno;
  }
  first = Descriptor(WithFlags(ends[0]));
  second = Descriptor(WithFlags(ends[1]));
  return 0;
}

}  // namespace pollen::internal
