#include "pollen/runtime/runtime.h"

#include <algorithm>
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
#include "pollen/executors/internal/blocking_pool.h"
#include "pollen/executors/task_error.h"
#include "pollen/future/async.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/sleep.h"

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
bool IsAloneIn(Executor& executor) {
  internal::BlockingPool& pool = executor.blocking_pool();
  const std::optional<uint64_t> before = pool.IdleMark();
  return before.has_value() && executor.live_tasks() == 1 &&
         pool.IdleMark() == before;
}

// It looks now and then, so that no task pays to tell it.
Async<void> Drain(Executor& executor, absl::Duration grace) {
  const Instant deadline = Now() + grace;
  absl::Duration pause = absl::Microseconds(50);
  while (!IsAloneIn(executor) && Now() < deadline) {
    co_await SleepUntil(std::min(Now() + pause, deadline));
    pause = std::min(pause * 2, absl::Milliseconds(10));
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
  entrance_ = std::move(other.entrance_);
  executor_ = std::move(other.executor_);
  return *this;
}

// With executor_ still set, since tasks may use the runtime until they are
// gone. They go before the jobs, which may be waiting for their channels to
// close.
void Runtime::End() {
  if (executor_ == nullptr) return;
  executor_->Shutdown();
  const auto jobs = executor_->blocking_pool().Close(kPatienceForJobs);
  for (const std::source_location site : jobs.running) {
    internal::ReportUnreceived(
        absl::DeadlineExceededError(
            "this blocking job is still running after its runtime has ended"),
        site);
  }
}

absl::Status Runtime::Shutdown(absl::Duration grace) {
  internal::CheckMayBlock("Runtime::Shutdown");
  if (executor_ == nullptr) return absl::OkStatus();
  if (grace > absl::ZeroDuration()) BlockOn(Drain(*executor_, grace));
  const Sites tasks = executor_->Shutdown();
  const auto jobs = executor_->blocking_pool().Close(absl::ZeroDuration());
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

absl::Status Runtime::SetBlockingThreads(int limit) {
  return executor().blocking_pool().SetLimit(limit);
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
