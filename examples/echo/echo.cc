// A TCP server that sends back whatever it receives.

#include <utility>

#include "absl/status/status.h"
#include "pollen/examples/common/drain.h"
#include "pollen/examples/common/server_main.h"
#include "pollen/pollen.h"

namespace {

using pollen::Async;

// It reads no more until the last chunk is sent, so a peer that never reads
// costs one buffer, and an idle one none.
Async<absl::Status> Echo(pollen::TcpStream peer, examples::Drain& drain) {
  examples::IdleWatch idle(drain, peer);
  while (true) {
    POLLEN_CO_ASSIGN_OR_RETURN(const auto& chunk,
                               co_await idle.ReadChunk(peer));
    if (chunk.empty()) co_return absl::OkStatus();
    POLLEN_CO_RETURN_IF_ERROR(co_await peer.WriteAll(chunk.view()));
  }
}

Async<absl::Status> Serve(pollen::TcpListener listener,
                          const pollen::CancellationToken& stop) {
  return examples::ServeUntil(stop, std::move(listener), Echo);
}

}  // namespace

int main(int argc, char** argv) {
  return examples::ServerMain(argc, argv, "A TCP echo server.", Serve);
}
