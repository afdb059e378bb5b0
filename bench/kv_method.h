// Measures a contender's Redis-protocol server with redis-benchmark. Server and
// client are placed on cores as in echo_methods.h.

#ifndef POLLEN_BENCH_KV_METHOD_H_
#define POLLEN_BENCH_KV_METHOD_H_

#include <string>

#include "pollen/bench/workload.h"

namespace pollen::bench {

inline constexpr char kRedisServer[] = "redis-server";

// Throughput and the server's CPU time for each request, for SET, GET and INCR,
// with `pipeline` requests in flight on each connection. Without Redis's
// clients, it says so once on standard error, and nobody takes part.
Method KvSpeed(int pipeline);

// Why `program` cannot run; empty if it can.
std::string WhyMissing(const std::string& program);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_KV_METHOD_H_
