// What a process uses and may use: CPU time, memory, cores and descriptors.

#ifndef POLLEN_BENCH_RESOURCES_H_
#define POLLEN_BENCH_RESOURCES_H_

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace pollen::bench {

// User and kernel time of all the process's threads. It is exact for threads
// that sleep, and up to one scheduler tick old for those that run.
absl::StatusOr<absl::Duration> CpuTime(pid_t pid);

absl::StatusOr<int64_t> ResidentBytes(pid_t pid);
absl::StatusOr<int64_t> PeakResidentBytes(pid_t pid);

// Raises this process's soft descriptor limit to its hard one, and returns it.
int64_t RaiseDescriptorLimit();

// The cores that the calling thread may run on, in order.
std::vector<int> AllowedCpus();

// Those of `cpus` for a server with `threads`, whose client has the last.
std::vector<int> ServerCpus(std::vector<int> cpus, int threads);

// Confines the calling thread, and the processes it starts from now on.
absl::Status RunOnCpus(const std::vector<int>& cpus);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_RESOURCES_H_
