#include "tools/consumer/round_trip.h"

#include <iostream>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/executors/spawn.h"
#include "pollen/executors/task_group.h"
#include "pollen/future/async.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/socket_address.h"
#include "pollen/net/tcp_listener.h"
#include "pollen/net/tcp_stream.h"
#include "pollen/reactors/timeout.h"

namespace consumer {
namespace {

using pollen::Async;

Async<absl::Status> Echo(pollen::TcpStream peer) {
  while (true) {
    POLLEN_CO_ASSIGN_OR_RETURN(const auto chunk, co_await peer.ReadChunk());
    if (chunk.empty()) co_return absl::OkStatus();
    POLLEN_CO_RETURN_IF_ERROR(co_await peer.WriteAll(chunk.view()));
  }
}

Async<absl::Status> Serve(pollen::TcpListener listener) {
  pollen::TaskGroup<void> connections;
  while (true) {
    POLLEN_CO_ASSIGN_OR_RETURN(auto peer, co_await listener.Accept());
    connections.Spawn(Echo(std::move(peer)));
  }
}

Async<absl::Status> RoundTrip() {
  POLLEN_CO_ASSIGN_OR_RETURN(auto listener,
                             co_await pollen::TcpListener::Bind("127.0.0.1:0"));
  const pollen::SocketAddress address = listener.local_address();
  const auto server = pollen::Spawn(Serve(std::move(listener)));

  POLLEN_CO_ASSIGN_OR_RETURN(auto stream,
                             co_await pollen::TcpStream::Connect(address));
  const auto silence =
      co_await pollen::Timeout(absl::Milliseconds(1), stream.ReadChunk());
  if (!absl::IsDeadlineExceeded(silence.status())) {
    co_return absl::InternalError("a silent peer did not time out");
  }

  POLLEN_CO_RETURN_IF_ERROR(co_await stream.WriteAll("x"));
  POLLEN_CO_ASSIGN_OR_RETURN(
      const auto reply,
      co_await pollen::Timeout(absl::Seconds(30), stream.ReadChunk()));
  if (reply.view() != "x") co_return absl::InternalError("the echo differs");
  co_return absl::OkStatus();
}

}  // namespace

int RunRoundTrip(absl::StatusOr<pollen::Runtime> runtime) {
  const absl::Status status =
      runtime.ok() ? runtime->BlockOn(RoundTrip()) : runtime.status();
  std::cout << "round trip: " << status << '\n';
  return status.ok() ? 0 : 1;
}

}  // namespace consumer
