// WorkStealing: worker threads that each have their own queues and reactor.
//
// A task stays on the worker that spawned or woke it until a backlog has lasted
// long enough to be worth moving; its socket then follows it. Newly spawned
// tasks run newest first, so that fork-join needs memory by depth. If a worker
// blocks, the others take over its tasks, timers and sockets.
//
// Pass it to Runtime::Create. This struct is only a description, and can be
// dropped.

#ifndef POLLEN_EXECUTORS_WORK_STEALING_H_
#define POLLEN_EXECUTORS_WORK_STEALING_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/executors/executor.h"
#include "pollen/reactors/reactor.h"

namespace pollen {

struct WorkStealing {
  static constexpr std::string_view kName = "work_stealing";

  // Zero means one for each processor that the process may use.
  int threads = 0;

  // How long a worker polls for events before going to sleep.
  absl::Duration spin = absl::ZeroDuration();

  absl::StatusOr<std::unique_ptr<Executor>> Create(
      const ReactorFactory& make_reactor) const;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_WORK_STEALING_H_
