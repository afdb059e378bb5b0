// A server for a small part of the Redis protocol, all in memory.
//
// Read server.cc first: it has the waiting. commands.cc lists the commands,
// and parser.h the limits.

#ifndef POLLEN_EXAMPLES_KV_SERVER_H_
#define POLLEN_EXAMPLES_KV_SERVER_H_

#include "absl/status/status.h"
#include "pollen/pollen.h"

namespace kv {

// Serves from an empty store until `stop` is cancelled and the clients have
// drained. It takes time only from pollen::Now, and runs on any executor.
// If dropped: every client is disconnected.
pollen::Async<absl::Status> Serve(pollen::TcpListener listener,
                                  pollen::CancellationToken stop = {});

}  // namespace kv

#endif  // POLLEN_EXAMPLES_KV_SERVER_H_
