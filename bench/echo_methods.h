// Ways to measure a contender's echo server, with this process as the client.
//
// The client is pinned to the last core. A server with one thread is pinned to
// the first. A server with more gets every other core, and the client's too if
// that leaves fewer cores than threads. The client spins if it shares no core.

#ifndef POLLEN_BENCH_ECHO_METHODS_H_
#define POLLEN_BENCH_ECHO_METHODS_H_

#include <cstddef>

#include "pollen/bench/workload.h"

namespace pollen::bench {

struct EchoLoad {
  size_t bytes;
  int connections;
  bool spin = false;  // Whether the server polls instead of sleeping.
};

// Throughput, round-trip latency, and the server's CPU time for each request.
Method EchoSpeed(EchoLoad load);

// What each of `connections` adds to the server's resident memory, once it has
// echoed a message and gone idle. Socket memory in the kernel is not counted.
Method BytesPerIdleConnection(int connections);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_ECHO_METHODS_H_
