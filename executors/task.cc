#include "pollen/executors/task.h"

#include <atomic>
#include <cstdint>
#include <source_location>
#include <utility>

#include "pollen/executors/executor.h"
#include "pollen/executors/internal/blocking.h"
#include "pollen/executors/internal/scope.h"
#include "pollen/executors/turnstile.h"
#include "pollen/future/internal/misuse.h"

namespace pollen {
namespace {

using internal::current_scope;
using internal::Scope;
using internal::TaskState;

Worker* CurrentWorkerOf(const Executor* executor) {
  const Scope* const scope = current_scope;
  return scope != nullptr && scope->executor == executor ? scope->worker
                                                         : nullptr;
}

}  // namespace

inline void Task::Count(Worker* worker,
                        std::atomic<uint64_t> internal::TaskList::* count) {
  if (worker != nullptr) [[likely]] {
    internal::TaskList::Count(worker->suspended_.*count);
  } else {
    // Pairs with the acquire in Executor::live_tasks.
    (executor_->strays_.*count).fetch_add(1, std::memory_order_release);
  }
}

// Returns the calling thread's worker, if that is one of the executor's.
inline Worker* Task::BindTo(const Scope* scope) {
  if (executor_ == nullptr) {
    if (scope == nullptr) internal::SpawnedOutsideRuntime(spawn_site_);
    executor_ = scope->executor;
    if (scope->task != nullptr && scope->task->bindings_ != nullptr) {
      bindings_ = scope->task->bindings_;
    }
  }
  Worker* const worker = CurrentWorkerOf(executor_);
  Count(worker, &internal::TaskList::started);
  return worker;
}

inline void Task::ScheduleFirstOn(Worker* worker) {
  if (worker != nullptr) [[likely]] {
    return worker->PushSpawned(*this);
  }
  executor_->Deliver(*this);
}

void Task::Start() { ScheduleFirstOn(BindTo(current_scope)); }

void Task::Bind() { BindTo(current_scope); }

void Task::ScheduleFirst() { ScheduleFirstOn(CurrentWorkerOf(executor_)); }

void Task::StartIdle() {
  (void)state_.LeaveQueue();
  Enlist(executor_->strays_);
}

void Task::Refuse() {
  executor_ = nullptr;
  Cancel();
  RunJob();  // Which now only lets go of it.
}

void Task::RunJob() {
  if (state_.Dequeue() == TaskState::AfterDequeue::kSkip) {
    if (state_.LeaveQueue()) Release();
    return;
  }
  internal::Bindings& of_thread = internal::CurrentBindings();
  of_thread = std::move(bindings_);
  const Waker none;
  Context cx(none);
  PollFuture(cx);
  of_thread = nullptr;
  Conclude(state_.Finish(/*unlisted=*/false));
}

inline void Task::Schedule() {
  if (Worker* worker = CurrentWorkerOf(executor_)) {
    worker->PushWoken(*this);
  } else {
    executor_->Deliver(*this);
  }
}

void Task::Wake() noexcept { Obey(state_.Wake()); }

void Task::WakeAndRelease() noexcept { Obey(state_.WakeAndRelease()); }

void Task::Cancel() {
  if (executor_ != nullptr) return Obey(state_.Cancel());
  // At once: a job's turn may be a long time coming.
  if (state_.Claim() == TaskState::AfterClaim::kDestroy) DestroyOutOfTurn();
}

inline void Task::Obey(TaskState::AfterWake duty) {
  if (duty == TaskState::AfterWake::kSchedule) {
    Schedule();
  } else if (duty == TaskState::AfterWake::kFree) {
    delete this;
  }
}

void Task::CheckReachable() const {
  if (!state_.is_unreachable()) return;
  internal::Misuse(
      "a future returned Pending without keeping its waker, so nothing can "
      "wake it. Store a copy of cx.waker(), or call Wake() on it.",
      spawn_site_);
}

void Task::CancelQueued(internal::TaskList& list) {
  if (state_.Dequeue() == TaskState::AfterDequeue::kSkip) return Skip(list);
  DestroyOutOfTurn();
}

// Another thread may still be running its destructors. Listing it makes
// shutdown wait for them.
void Task::Skip(internal::TaskList& list) {
  if (list_ == nullptr && !is_finished()) Enlist(list);
  if (!state_.LeaveQueue()) return;
  Unlist();
  Release();
}

bool Task::TrySetJoiner(const Waker& waker) {
  if (!state_.TryTakeJoinSlot()) return false;
  joiner_ = waker;
  if (state_.TryPublishJoinWaker()) return true;
  joiner_ = Waker();
  return false;
}

void Task::Drop() noexcept {
  const TaskState::AfterClaim duty =
      is_finished() ? TaskState::AfterClaim::kNothing : state_.Claim();
  if (duty == TaskState::AfterClaim::kDestroy) {
    DestroyOutOfTurn();
  } else if (duty == TaskState::AfterClaim::kWait) {
    // It ends when this poll returns. A job is never waited for.
    if (executor_ == nullptr || IsCurrent()) return Detach();
    internal::BlockUntilFinished(*this);
  }
  Close();
}

void Task::Detach() noexcept {
  if (!state_.TryDetach()) Close();
}

bool Task::IsCurrent() const {
  return current_scope != nullptr && current_scope->task == this;
}

// The executor outlives this: it cannot shut down until the task has finished.
void Task::DestroyOutOfTurn() {
  if (executor_ == nullptr) {
    DestroyFuture();
    return Conclude(state_.Finish(/*unlisted=*/false));
  }
  Scope scope{.executor = executor_,
              .worker = CurrentWorkerOf(executor_),
              .task = this,
              .outer = current_scope};
  current_scope = &scope;
  if (Turnstile* turnstile = executor_->turnstile_) {
    const Turnstile::Hold hold(turnstile);
    DestroyFuture();
  } else {
    DestroyFuture();
  }
  current_scope = scope.outer;
  Count(scope.worker, &internal::TaskList::ended);
  Conclude(state_.Finish(/*unlisted=*/false));
}

void Task::Conclude(TaskState::AfterFinish duties) {
  if (duties.drop_result) DropResult();
  if (duties.wake_joiner) std::move(joiner_).Wake();
  if (duties.retire) {
    Unlist();
    Release();
  }
}

void Task::Enlist(internal::TaskList& list) {
  list_ = &list;
  const internal::MutexLock lock(list.mutex);
  list.tasks.PushBack(*this);
}

void Task::Unlist() {
  if (list_ == nullptr) return;
  const internal::MutexLock lock(std::exchange(list_, nullptr)->mutex);
  Unlink();
}

}  // namespace pollen
