// Starts a server of the kind that contender.h describes.

#ifndef POLLEN_BENCH_ECHO_SERVER_H_
#define POLLEN_BENCH_ECHO_SERVER_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "pollen/bench/child_process.h"

namespace pollen::bench {

struct EchoServer {
  ChildProcess process;
  uint16_t port;
};

// Returns once the server is listening on a port of its choice.
absl::StatusOr<EchoServer> StartEchoServer(Command command);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_ECHO_SERVER_H_
