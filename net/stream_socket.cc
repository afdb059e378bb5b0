#include "pollen/net/stream_socket.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstddef>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/internal/socket_steps.h"

namespace pollen {

Async<absl::StatusOr<ReleasedStream>> StreamSocket::Release(
    std::unique_ptr<internal::Socket> socket) {
  ReleasedStream released;
  POLLEN_CO_ASSIGN_OR_RETURN(
      released.descriptor,
      co_await internal::Surrender(std::move(socket), &released.unread));
  co_return released;
}

size_t StreamSocket::unsent_bytes() const {
  int count = 0;
#if defined(__linux__)
  ::ioctl(native_handle(), TIOCOUTQ, &count);
#elif defined(__APPLE__)
  count = internal::GetOption(native_handle(), SO_NWRITE);
#else
  ::ioctl(native_handle(), FIONWRITE, &count);
#endif
  return count;
}

}  // namespace pollen
