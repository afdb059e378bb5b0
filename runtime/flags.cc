#include "pollen/runtime/flags.h"

#include <string>

#include "absl/flags/flag.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

ABSL_FLAG(std::string, pollen_executor, pollen::RuntimeOptions().executor,
          "single_thread, thread_pool or work_stealing");
ABSL_FLAG(std::string, pollen_reactor, pollen::RuntimeOptions().reactor,
          "auto, epoll (Linux), io_uring (Linux) or kqueue (macOS, FreeBSD)");
ABSL_FLAG(int, pollen_threads, 0,
          "Worker threads; 0 means one for each usable processor. "
          "single_thread always has one");
ABSL_FLAG(absl::Duration, pollen_spin, absl::ZeroDuration(),
          "How long an idle thread polls for events before it sleeps, such as "
          "200us");

namespace pollen {

RuntimeOptions RuntimeOptionsFromFlags() {
  return {.executor = absl::GetFlag(FLAGS_pollen_executor),
          .reactor = absl::GetFlag(FLAGS_pollen_reactor),
          .threads = absl::GetFlag(FLAGS_pollen_threads),
          .spin = absl::GetFlag(FLAGS_pollen_spin)};
}

absl::StatusOr<Runtime> MakeRuntimeFromFlags() {
  return MakeRuntime(RuntimeOptionsFromFlags());
}

}  // namespace pollen
