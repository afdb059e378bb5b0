#include "pollen/bench/catalog.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "pollen/bench/echo_methods.h"
#include "pollen/bench/kv_method.h"
#include "pollen/bench/name_filter.h"
#include "pollen/bench/payload.h"
#include "pollen/bench/routine_methods.h"
#include "pollen/bench/workload.h"
#include "pollen/net/tls/test_certificates.h"

namespace pollen::bench {
namespace {

// Fixed by the routines.
constexpr int kTasksAtDepth = 100;
constexpr int kListeners = 4;

int64_t Size(int64_t size) { return size; }

int64_t TasksAtDepth(int64_t /*depth*/) { return kTasksAtDepth; }

int64_t SumOfIndices(int64_t size) { return size * (size - 1) / 2; }

int64_t Fibonacci(int64_t n) {
  int64_t current = 0;
  for (int64_t next = 1; n > 0; --n) next += std::exchange(current, next);
  return current;
}

int64_t SumFromOne(int64_t size) { return SumOfIndices(size + 1); }

int64_t OneAndTwo(int64_t size) { return size * (1 + 2); }

int64_t SumForEachListener(int64_t size) {
  return kListeners * SumOfIndices(size);
}

int64_t SumOfEvenTriples(int64_t size) {
  return 6 * SumOfIndices((size + 1) / 2);
}

// A workload named after its routine, in the group "sync" and in `groups`. A
// repetition is `operations` operations for each unit of `size`.
Workload Sync(const Routine& routine, Names groups = {}, int operations = 1) {
  groups.insert(groups.begin(), {routine.name, "sync"});
  return {std::move(groups),
          TimePerOperation(routine, routine.size * operations)};
}

std::vector<Workload> SyncWorkloads() {
  return {
      Sync({"channel_uncontended", 1000, Size}, {"channels"}),
      Sync({"ping_pong", 100, Size}, {"channels", "default"}),
      Sync({"fan_in", 4, SumFromOne}, {"channels"}),
      Sync({"fan_in_unbounded", 4, SumFromOne}, {"channels"}),
      Sync({"select", 100, OneAndTwo}, {"channels"}, 2),
      Sync({"oneshot_uncontended", 1000, Size}, {"channels", "oneshot"}),
      Sync({"oneshot_contended", 1000, Size}, {"channels", "oneshot"}),
      Sync({"broadcast_uncontended", 1000, Size}, {"channels", "broadcast"}),
      Sync({"broadcast_contended", 256, SumForEachListener},
           {"channels", "broadcast"}, kListeners),
      Sync({"watch_uncontended", 1000, Size}, {"channels", "watch"}),
      Sync({"watch_contended", 4, Size}, {"channels", "watch"}),

      Sync({"mutex_uncontended", 1000, Size}, {"mutex"}),
      Sync({"mutex_contended", 8, Size}, {"mutex", "default"}),
      Sync({"rwlock_uncontended", 1000, Size}, {"rwlock"}, 2),
      Sync({"rwlock_contended", 8, Size}, {"rwlock"}),
      Sync({"semaphore_uncontended", 1000, Size}, {"semaphore"}),
      Sync({"semaphore_contended", 8, Size}, {"semaphore"}),
      Sync({"notify_uncontended", 1000, Size}, {"notify"}),
      Sync({"notify_contended", 100, Size}, {"notify"}),
      Sync({"barrier_uncontended", 1000, Size}, {"barrier"}),
      Sync({"barrier_contended", 8, Size}, {"barrier"}),
      Sync({"cancellation_uncontended", 1000, Size}, {"cancellation"}),
      Sync({"cancellation_contended", 100, Size}, {"cancellation"}),

      Sync({"join", 100, Size}, {"combinators"}),
      Sync({"join_all", 10'000, SumOfIndices}, {"combinators"}),
      Sync({"stream", 1000, SumOfEvenTriples}, {"combinators"}),
      Sync({"for_each_concurrent", 1000, SumOfIndices}, {"combinators"}),

      Sync({"spawn_blocking", 10, Size}, {"thread_hop"}),
      Sync({"foreign_wake", 10, Size}, {"thread_hop"}),
  };
}

int64_t LinesInBlock(int64_t size) { return kLineBlock / size; }

int64_t BytesInBurst(int64_t size) { return kBurst * size; }

Method TimePerLine(int size) {
  return TimePerOperation({"lines", size, LinesInBlock},
                          static_cast<int>(LinesInBlock(size)));
}

// A round trip is two datagrams.
Method TimePerDatagram(int size) {
  return TimePerOperation({"udp", size, BytesInBurst}, 2 * kBurst);
}

Inputs DataFile(const Settings& settings) {
  return {{"POLLEN_BENCH_DATA", Payload(settings.tiny ? 64 << 10 : 64 << 20)}};
}

Inputs Certificates(const Settings& /*settings*/) {
  const TestCertificates made = TestCertificates::Make();
  return {{"POLLEN_BENCH_ROOTS", made.ca.certificate},
          {"POLLEN_BENCH_CERTIFICATE", made.valid.certificate},
          {"POLLEN_BENCH_KEY", made.valid.private_key}};
}

std::vector<Workload> IoWorkloads() {
  return {
      {{"connect", "tcp", "io"}, TimePerOperation({"connect", 8, Size})},
      {{"tcp_128B", "tcp", "io"}, Throughput({"tcp_bulk", 128, Size})},
      {{"tcp_256KiB", "tcp", "io"}, Throughput({"tcp_bulk", 256 << 10, Size})},
      {{"proxy_256KiB", "tcp", "io"}, Throughput({"proxy", 256 << 10, Size})},
      {{"buffered_writes_32B", "buffered", "io"},
       TimePerOperation({"buffered_writes", 32, Size}, 1)},
      {{"lines_32B", "lines", "buffered", "io"}, TimePerLine(32)},
      {{"lines_4000B", "lines", "buffered", "io"}, TimePerLine(4000)},
      {{"udp_64B", "udp", "io"}, TimePerDatagram(64)},
      {{"udp_1400B", "udp", "io"}, TimePerDatagram(1400)},
      {{"tls_handshake", "tls", "io"},
       WithInputs(Certificates, TimePerOperation({"tls_handshake", 4, Size}))},
      {{"tls_128B", "tls", "io"},
       WithInputs(Certificates, Throughput({"tls_bulk", 128, Size}))},
      {{"tls_256KiB", "tls", "io"},
       WithInputs(Certificates, Throughput({"tls_bulk", 256 << 10, Size}))},
      {{"file_random_4KiB", "file", "io"},
       WithInputs(DataFile, TimePerOperation({"file_random", 4096, Size}, 1))},
      {{"file_sequential_1MiB", "file", "io"},
       WithInputs(DataFile, Throughput({"file_sequential", 1 << 20, Size}))},
  };
}

}  // namespace

// A new workload is one entry here. If it names a new routine, that goes in
// Pollen's worker, and in each peer that should take part.
std::vector<Workload> AllWorkloads() {
  std::vector<Workload> workloads = {
      {{"spawn", "spawn_and_join", "spawn_join", "default"},
       TimePerOperation({"spawn", 1000, SumOfIndices})},
      {{"yield", "default"}, TimePerOperation({"yield", 100, Size})},
      {{"fork_join", "fib", "default"},
       TimePerRepetition({"fib", 25, Fibonacci})},
      {{"timeouts", "timeout", "default"},
       TimePerOperation({"timeouts", 100, Size})},
      {{"echo_64B_x64", "echo", "network", "default"},
       EchoSpeed({.bytes = 64, .connections = 64})},

      {{"echo_64B_x1", "network"}, EchoSpeed({.bytes = 64, .connections = 1})},
      {{"echo_64B_x1_spin", "spin", "network"},
       EchoSpeed({.bytes = 64, .connections = 1, .spin = true})},
      {{"echo_64B_x1000", "network"},
       EchoSpeed({.bytes = 64, .connections = 1000})},
      {{"echo_16KiB_x64", "network"},
       EchoSpeed({.bytes = 16 << 10, .connections = 64})},
      {{"echo_16KiB_x1000", "network"},
       EchoSpeed({.bytes = 16 << 10, .connections = 1000})},
      {{"idle_connection", "network"}, BytesPerIdleConnection(2500)},
      {{"fork_join_30"}, TimeAndPeakMemory({"fib", 30, Fibonacci})},
      {{"skynet"}, TimeAndPeakMemory({"skynet", 1'000'000, SumOfIndices})},
      {{"nested_await"}, TimePerOperation({"nested_await", 1000, Size})},
      {{"yield_depth_1", "depth"},
       TimePerOperation({"yield_at_depth", 1, TasksAtDepth}, kTasksAtDepth)},
      {{"yield_depth_100", "depth"},
       TimePerOperation({"yield_at_depth", 100, TasksAtDepth}, kTasksAtDepth)},
      {{"parked_task"}, BytesPerItem({"park", 500'000, Size})},
      {{"kv_P1", "kv"}, KvSpeed(/*pipeline=*/1)},
      {{"kv_P64", "kv"}, KvSpeed(/*pipeline=*/64)},
  };
  for (const auto& group : {SyncWorkloads(), IoWorkloads()}) {
    workloads.insert(workloads.end(), group.begin(), group.end());
  }
  for (Workload& workload : workloads) workload.names.push_back("all");
  return workloads;
}

}  // namespace pollen::bench
