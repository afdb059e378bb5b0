// Starting an executor's threads, and choosing how many.

#ifndef POLLEN_EXECUTORS_INTERNAL_THREADS_H_
#define POLLEN_EXECUTORS_INTERNAL_THREADS_H_

#include <pthread.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace pollen::internal {

// Unlike std::thread, reports a failure to start without an exception.
absl::StatusOr<pthread_t> StartThread(std::function<void()> body);

class Threads {
 public:
  absl::Status Start(std::function<void()> body);
  void JoinAll();

 private:
  std::vector<pthread_t> threads_;
};

// Checks `requested`, and replaces zero with the number of processors that the
// affinity mask and the cgroup quota allow.
absl::StatusOr<int> WorkerCount(int requested);

// The tightest CPU quota of this process's cgroups, rounded up. `root` is put
// before /proc and /sys.
std::optional<int> CgroupProcessors(const std::string& root);

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_INTERNAL_THREADS_H_
