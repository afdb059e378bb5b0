#include "pollen/runtime/runtime.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/executors/internal/blocking.h"
#include "pollen/executors/internal/blocking_pool.h"
#include "pollen/executors/task_error.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/instant.h"

namespace pollen {
namespace {

using Sites = std::vector<std::source_location>;

constexpr absl::Duration kPatienceForJobs = absl::Seconds(5);
constexpr size_t kMaxSitesNamed = 20;

[[noreturn]] void UsedAfterItsEnd() {
  internal::Misuse(
      "a Runtime was used after it was moved from or shut down. Use its new "
      "owner, or make another.");
}

// Tasks start jobs and jobs start tasks, so no job may have run while the tasks
// were being counted.
bool HasNothingLeft(Executor& executor) {
  internal::BlockingPool& pool = executor.entrance()->blocking_pool();
  const std::optional<uint64_t> before = pool.IdleMark();
  return before.has_value() && executor.live_tasks() == 0 &&
         pool.IdleMark() == before;
}

void Report(const Sites& sites, std::string_view problem) {
  for (const std::source_location site : sites) {
    internal::ReportUnreceived(absl::DeadlineExceededError(problem), site);
  }
}

// Appends "; what: 2 spawned at a.cc:7, 1 spawned at b.cc:9".
void Describe(std::string_view what, const Sites& sites, std::string& out) {
  std::map<std::pair<std::string_view, uint32_t>, size_t> counts;
  for (const std::source_location site : sites) {
    ++counts[{site.file_name(), site.line()}];
  }
  size_t named = 0;
  for (const auto& [site, count] : counts) {
    if (named == kMaxSitesNamed) {
      return absl::StrAppend(&out, ", and more from ", counts.size() - named,
                             " other places");
    }
    absl::StrAppend(&out, named++ == 0 ? absl::StrCat("; ", what, ": ") : ", ",
                    count, " spawned at ", site.first, ":", site.second);
  }
}

}  // namespace

absl::StatusOr<Runtime> Runtime::Assemble(
    std::string_view executor_name,
    absl::FunctionRef<
        absl::StatusOr<std::unique_ptr<Executor>>(const ReactorFactory&)>
        make_executor,
    const ReactorFactory& make_reactor) {
  Runtime runtime;
  runtime.executor_name_ = executor_name;
  const auto make_and_note = [&](Sharing sharing) {
    absl::StatusOr<std::unique_ptr<Reactor>> reactor = make_reactor(sharing);
    if (reactor.ok()) runtime.reactor_name_ = (*reactor)->name();
    return reactor;
  };
  POLLEN_ASSIGN_OR_RETURN(runtime.executor_, make_executor(make_and_note));
  runtime.entrance_ = runtime.executor_->entrance();
  return runtime;
}

Runtime& Runtime::operator=(Runtime&& other) noexcept {
  if (this == &other) return *this;
  End();
  executor_name_ = std::move(other.executor_name_);
  reactor_name_ = std::move(other.reactor_name_);
  blocked_ = std::move(other.blocked_);
  entrance_ = std::move(other.entrance_);
  executor_ = std::move(other.executor_);
  return *this;
}

void Runtime::CheckMayEnd() {
  if (internal::IsInside(*executor_) || entrance_->blocking_pool().IsInside()) {
    internal::Misuse(
        "a Runtime was shut down or destroyed by one of its own tasks or jobs. "
        "Do so on the thread that called BlockOn, after it has returned.");
  }
  // Relaxed: this only catches a mistake.
  if (blocked_->load(std::memory_order_relaxed) != 0) {
    internal::Misuse(
        "a Runtime was shut down or destroyed while another thread was in its "
        "BlockOn. Make that return first, with a CancellationToken for one.");
  }
}

// With executor_ still set, since tasks may use the runtime until they are
// gone. They go before the jobs, which may be waiting for their channels to
// close.
void Runtime::End() {
  if (executor_ == nullptr) return;
  CheckMayEnd();
  executor_->Shutdown();
  const auto jobs = entrance_->blocking_pool().Close(kPatienceForJobs);
  Report(jobs.cancelled, "its runtime ended before this blocking job started");
  Report(jobs.running, "this blocking job has outlasted its runtime");
}

absl::Status Runtime::Shutdown(absl::Duration grace) {
  if (executor_ == nullptr) return absl::OkStatus();
  internal::CheckMayBlock("Runtime::Shutdown");
  CheckMayEnd();
  std::optional<Instant> deadline;  // Set inside, on the clock that is in use.
  executor_->RunUntil([&] {
    if (!deadline.has_value()) deadline = Now() + grace;
    return Now() >= *deadline || HasNothingLeft(*executor_);
  });
  const Sites tasks = executor_->Shutdown();
  const auto jobs = entrance_->blocking_pool().Close(absl::ZeroDuration());
  executor_.reset();

  std::string left;
  Describe("tasks cancelled", tasks, left);
  Describe("blocking jobs never started", jobs.cancelled, left);
  Describe("blocking jobs still running", jobs.running, left);
  if (left.empty()) return absl::OkStatus();
  return absl::DeadlineExceededError(
      absl::StrCat("work was left after a grace period of ",
                   absl::FormatDuration(grace), left));
}

void Runtime::Run(Task& root) {
  // Relaxed: see CheckMayEnd.
  blocked_->fetch_add(1, std::memory_order_relaxed);
  root.Start();
  executor_->RunUntilFinished(root);
  blocked_->fetch_sub(1, std::memory_order_relaxed);
}

absl::Status Runtime::SetBlockingThreads(int limit) {
  return executor().entrance()->blocking_pool().SetLimit(limit);
}

RuntimeHandle Runtime::handle() const {
  if (entrance_ == nullptr) UsedAfterItsEnd();
  return RuntimeHandle(entrance_);
}

Executor& Runtime::executor() {
  if (executor_ == nullptr) UsedAfterItsEnd();
  return *executor_;
}

}  // namespace pollen
