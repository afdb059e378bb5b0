#include "pollen/bench/catalog.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "pollen/bench/echo_methods.h"
#include "pollen/bench/routine_methods.h"
#include "pollen/bench/workload.h"

namespace pollen::bench {
namespace {

constexpr int kTasksAtDepth = 100;  // Fixed by the routine.

int64_t Size(int64_t size) { return size; }

int64_t TasksAtDepth(int64_t /*depth*/) { return kTasksAtDepth; }

int64_t SumOfIndices(int64_t size) { return size * (size - 1) / 2; }

int64_t Fibonacci(int64_t n) {
  int64_t current = 0;
  for (int64_t next = 1; n > 0; --n) next += std::exchange(current, next);
  return current;
}

}  // namespace

// A new workload is one entry here. If it names a new routine, that goes in
// pollen_routines.cc, and in each peer that should take part.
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
  };
  for (Workload& workload : workloads) workload.names.push_back("all");
  return workloads;
}

}  // namespace pollen::bench
