#include "pollen/executors/internal/threads.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::internal {
namespace {

constexpr int kMaxWorkers = 1024;

void* RunBody(void* body) {
  const std::unique_ptr<std::function<void()>> owned(
      static_cast<std::function<void()>*>(body));
  (*owned)();
  return nullptr;
}

int AllowedProcessors() {
#ifdef __linux__
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
    return CPU_COUNT(&allowed);
  }
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

// "max" and -1, the two spellings of no quota, both leave it below one.
std::optional<int> QuotaIn(const std::string& directory, bool unified) {
  int64_t quota = 0;
  int64_t period = 0;
  if (unified) {
    std::ifstream(directory + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(directory + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(directory + "/cpu.cfs_period_us") >> period;
  }
  if (quota < 1 || period < 1) return std::nullopt;
  return std::min<int64_t>((quota - 1) / period + 1, kMaxWorkers);
}

}  // namespace

absl::StatusOr<pthread_t> StartThread(std::function<void()> body) {
  auto* const owned = new std::function<void()>(std::move(body));
  pthread_t thread{};
  if (const int error = ::pthread_create(&thread, nullptr, RunBody, owned)) {
    delete owned;
    return ErrnoStatus(error, "cannot start a worker thread");
  }
  return thread;
}

absl::Status Threads::Start(std::function<void()> body) {
  const absl::StatusOr<pthread_t> thread = StartThread(std::move(body));
  if (thread.ok()) threads_.push_back(*thread);
  return thread.status();
}

void Threads::JoinAll() {
  for (const pthread_t thread : threads_) ::pthread_join(thread, nullptr);
  threads_.clear();
}

absl::StatusOr<int> WorkerCount(int requested) {
  if (requested < 0 || requested > kMaxWorkers) {
    return absl::InvalidArgumentError(
        absl::StrCat("threads must be from 1 to ", kMaxWorkers,
                     ", or 0 for one a processor, not ", requested));
  }
  if (requested > 0) return requested;
  return std::clamp(AllowedProcessors(), 1,
                    CgroupProcessors("").value_or(kMaxWorkers));
}

std::optional<int> CgroupProcessors(const std::string& root) {
  std::optional<int> tightest;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    // "id:controllers:path", where version 2 names no controllers.
    const std::vector<std::string_view> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3) continue;
    const bool unified = fields[1].empty();
    if (!unified &&
        !absl::StrContains(absl::StrCat(",", fields[1], ","), ",cpu,")) {
      continue;
    }
    std::string directory =
        root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // Every ancestor's quota applies. The path's first part is empty.
    for (const std::string_view part : absl::StrSplit(fields[2], '/')) {
      absl::StrAppend(&directory, "/", part);
      if (const std::optional<int> quota = QuotaIn(directory, unified)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
    }
  }
  return tightest;
}

}  // namespace pollen::internal
