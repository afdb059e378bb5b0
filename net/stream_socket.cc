#include "pollen/net/stream_socket.h"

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

}  // namespace pollen
