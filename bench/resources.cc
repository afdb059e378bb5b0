#include "pollen/bench/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/types.h>

#include <cerrno>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace pollen::bench {
namespace {

absl::StatusOr<int64_t> StatusBytes(pid_t pid, std::string_view field) {
  const std::string path = absl::StrCat("/proc/", pid, "/status");
  std::ifstream file(path);
  int64_t kibibytes = 0;
  for (std::string word; file >> word;) {
    if (word == field && file >> kibibytes) return kibibytes * 1024;
  }
  return absl::NotFoundError(absl::StrCat("no ", field, " in ", path));
}

}  // namespace

absl::StatusOr<absl::Duration> CpuTime(pid_t pid) {
  clockid_t clock;
  timespec time;
  int error = clock_getcpuclockid(pid, &clock);
  if (error == 0 && clock_gettime(clock, &time) != 0) error = errno;
  if (error != 0) {
    return absl::ErrnoToStatus(error,
                               absl::StrCat("CPU clock of process ", pid));
  }
  return absl::DurationFromTimespec(time);
}

absl::StatusOr<int64_t> ResidentBytes(pid_t pid) {
  return StatusBytes(pid, "VmRSS:");
}

absl::StatusOr<int64_t> PeakResidentBytes(pid_t pid) {
  return StatusBytes(pid, "VmHWM:");
}

int64_t RaiseDescriptorLimit() {
  rlimit limit = {};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised = {limit.rlim_max, limit.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return static_cast<int64_t>(limit.rlim_cur);
}

std::vector<int> AllowedCpus() {
  cpu_set_t set = {};
  sched_getaffinity(0, sizeof set, &set);
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> ServerCpus(std::vector<int> cpus, int threads) {
  if (threads == 1) {
    cpus.resize(1);
  } else if (std::ssize(cpus) > threads) {
    cpus.pop_back();
  }
  return cpus;
}

absl::Status RunOnCpus(const std::vector<int>& cpus) {
  cpu_set_t set = {};
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  if (sched_setaffinity(0, sizeof set, &set) != 0) {
    return absl::ErrnoToStatus(errno, "sched_setaffinity");
  }
  return absl::OkStatus();
}

}  // namespace pollen::bench
