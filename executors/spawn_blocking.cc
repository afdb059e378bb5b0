#include "pollen/executors/spawn_blocking.h"

#include <source_location>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/executors/executor.h"
#include "pollen/executors/internal/blocking_pool.h"
#include "pollen/executors/internal/scope.h"
#include "pollen/executors/spawn.h"
#include "pollen/executors/task_error.h"
#include "pollen/future/async.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/reactors/sleep.h"

namespace pollen::internal {
namespace {

Async<void> RetryUntilStarted(BlockingPool& pool) {
  do {
    co_await Sleep(absl::Milliseconds(10));
  } while (!pool.Retry());
}

}  // namespace

void SubmitJob(Task& job) {
  if (current_scope == nullptr) SpawnedOutsideRuntime(job.spawn_site());
  BlockingPool& pool = current_scope->executor->blocking_pool();
  const absl::Status status = pool.Submit(job);
  if (status.ok()) return;
  ReportUnreceived(
      absl::Status(status.code(),
                   absl::StrCat(status.message(), "; the job waits for one")),
      job.spawn_site());
  Spawn(RetryUntilStarted(pool)).Detach();
}

}  // namespace pollen::internal
