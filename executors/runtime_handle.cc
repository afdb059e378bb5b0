#include "pollen/executors/runtime_handle.h"

#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/executors/executor.h"
#include "pollen/executors/internal/blocking_pool.h"
#include "pollen/executors/internal/scope.h"
#include "pollen/executors/task_error.h"
#include "pollen/future/async.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/reactors/sleep.h"

namespace pollen {
namespace {

constinit thread_local const RuntimeHandle* runtime_of_job = nullptr;

Async<void> RetryUntilStarted(internal::BlockingPool& pool) {
  do {
    co_await Sleep(absl::Milliseconds(10));
  } while (!pool.Retry());
}

}  // namespace

RuntimeHandle::JobScope::JobScope(const RuntimeHandle& runtime) {
  runtime_of_job = &runtime;
}

RuntimeHandle::JobScope::~JobScope() { runtime_of_job = nullptr; }

RuntimeHandle RuntimeHandle::Current() {
  if (const std::optional<RuntimeHandle> handle = TryCurrent()) return *handle;
  internal::Misuse(
      "SpawnBlocking or RuntimeHandle::Current was called outside a runtime. "
      "Call it from a task or job, or use the handle from Runtime::handle.");
}

std::optional<RuntimeHandle> RuntimeHandle::TryCurrent() {
  if (internal::current_scope != nullptr) {
    return RuntimeHandle(internal::current_scope->executor->entrance());
  }
  if (runtime_of_job != nullptr) return *runtime_of_job;
  return std::nullopt;
}

void RuntimeHandle::Submit(Task& job, internal::Bindings bindings) const {
  internal::BlockingPool& pool = entrance_->blocking_pool();
  const absl::Status status = pool.Submit(job, std::move(bindings));
  if (status.ok()) return;
  internal::ReportUnreceived(
      absl::Status(status.code(),
                   absl::StrCat(status.message(), "; the job waits for one")),
      job.spawn_site());
  Spawn(RetryUntilStarted(pool)).Detach();
}

}  // namespace pollen
