// Task: a spawned future, as an executor sees it, and TaskQueue, a line of
// them.
//
// An executor is handed a Task each time that it should be run, and passes it
// to Worker::Run exactly once for each. It never owns or frees one. Programs
// use Spawn and JoinHandle instead.

#ifndef POLLEN_EXECUTORS_TASK_H_
#define POLLEN_EXECUTORS_TASK_H_

#include <atomic>
#include <cstdint>
#include <source_location>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "pollen/executors/internal/bindings.h"
#include "pollen/executors/internal/scope.h"
#include "pollen/executors/internal/task_state.h"
#include "pollen/future/context.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/waker.h"

namespace pollen {

class Executor;
class Task;

namespace internal {

// The tasks that have suspended, so that shutdown can find them. One that has
// never been polled is in a queue, and one that finishes in its first poll
// never pays for this.
struct TaskList {
  Mutex mutex;
  List<Task> tasks ABSL_GUARDED_BY(mutex);

  // Of all tasks, listed or not, counted where they started or ended. The
  // releases pair with the acquires in Executor::live_tasks.
  std::atomic<uint64_t> started = 0;
  std::atomic<uint64_t> ended = 0;

  // For a worker's own count, which has no other writer.
  static void Count(std::atomic<uint64_t>& own) {
    own.store(own.load(std::memory_order_relaxed) + 1,
              std::memory_order_release);
  }
};

class BlockingPool;

}  // namespace internal

class Task : public Wakeable,
             public internal::ListNode,
             public internal::Pooled {
 public:
  bool is_finished() const { return state_.is_done(); }
  std::source_location spawn_site() const { return spawn_site_; }

  void Retain() noexcept final { state_.Retain(); }
  void Release() noexcept final {
    if (state_.Release()) delete this;
  }
  [[gnu::noinline]] void Wake() noexcept final;
  [[gnu::noinline]] void WakeAndRelease() noexcept final;

  // The rest is for the one handle that a task has.

  // Before Start: the result will be dropped as soon as it exists.
  void DiscardResult() { state_.SetDiscardsResult(); }

  // Settles which executor it belongs to and what it inherits, and queues the
  // first poll.
  [[gnu::noinline]] void Start();

  // Start in two steps. After Bind, either ScheduleFirst queues the first poll,
  // or StartIdle leaves it to wait for a Wake.
  [[gnu::noinline]] void Bind();
  [[gnu::noinline]] void ScheduleFirst();
  void StartIdle();

  // Instead of Start: destroys it unpolled, without touching its executor.
  void Refuse();

  // Returns whether the task has finished. If not, it will call `waker`.
  bool PollFinished(const Waker& waker) {
    return is_finished() || !TrySetJoiner(waker);
  }

  // The task will be destroyed instead of polled again. Never waits.
  [[gnu::noinline]] void Cancel();

  // These three end the handle. Drop cancels the task and waits until it has
  // been destroyed; Detach lets it run on; Close is for a finished task.
  void Drop() noexcept;
  void Detach() noexcept;
  void Close() noexcept {
    DropResult();
    Release();
  }

 protected:
  // A null `executor` means that of the calling task. A task that is never
  // started keeps it null, and is a job: one for the blocking pool, or refused.
  Task(Executor* executor, std::source_location spawn_site)
      : executor_(executor), spawn_site_(spawn_site) {}
  virtual ~Task() = default;

  void ForgetBindings() { bindings_ = nullptr; }

 private:
  friend class Executor;
  friend class TaskQueue;
  friend class Worker;
  friend class internal::BlockingPool;
  friend internal::Bindings& internal::CurrentBindings();

  // Returns true once it has stored the result and destroyed the future.
  virtual bool PollFuture(Context& cx) noexcept = 0;
  virtual void DestroyFuture() noexcept = 0;
  // Reports it if it is an error. Does nothing if there is none.
  virtual void DropResult() noexcept = 0;

  // For a task fresh from a queue. Run returns whether to queue it again.
  bool Run(internal::Scope& scope, Driver& driver, internal::TaskList& list);
  void CancelQueued(internal::TaskList& list);
  void Skip(internal::TaskList& list);

  // The same for a job, which is never pending.
  void RunJob();

  Worker* BindTo(const internal::Scope* scope);
  void ScheduleFirstOn(Worker* worker);
  void Count(Worker* worker, std::atomic<uint64_t> internal::TaskList::* count);
  void CheckReachable() const;
  void Obey(internal::TaskState::AfterWake duty);
  void Schedule();
  bool TrySetJoiner(const Waker& waker);
  [[gnu::noinline]] void DestroyOutOfTurn();
  [[gnu::noinline]] bool IsCurrent() const;
  void Conclude(internal::TaskState::AfterFinish duties);
  void Enlist(internal::TaskList& list);
  void Unlist();

  internal::TaskState state_;
  Task* next_in_queue_ = nullptr;
  Executor* executor_;
  internal::TaskList* list_ = nullptr;
  Waker joiner_;
  const std::source_location spawn_site_;
  internal::Bindings bindings_;
  uint16_t selects_ = 0;  // Lent to the Context.
};

// Inline, since the loop around it is the hottest in the library.
[[gnu::always_inline]] inline bool Task::Run(internal::Scope& scope,
                                             Driver& driver,
                                             internal::TaskList& list) {
  using State = internal::TaskState;
  const State::AfterDequeue duty = state_.Dequeue();
  if (duty == State::AfterDequeue::kSkip) [[unlikely]] {
    Skip(list);
    return false;
  }
  scope.task = this;
  Context cx(*this, driver, selects_);
  if (duty == State::AfterDequeue::kDestroy) [[unlikely]] {
    DestroyFuture();
  } else if (!PollFuture(cx)) {
#ifndef NDEBUG
    if (!cx.woke_itself_) CheckReachable();
#endif
    if (list_ == nullptr) Enlist(list);
    const State::AfterPending next = state_.EndPoll(cx.woke_itself_);
    if (next != State::AfterPending::kDestroy) [[likely]] {
      scope.task = nullptr;
      return next == State::AfterPending::kSchedule;
    }
    DestroyFuture();
  } else if (state_.discards_result()) {
    DropResult();
  }
  scope.task = nullptr;
  internal::TaskList::Count(list.ended);
  if (list_ != nullptr) Unlist();
  const State::AfterFinish duties = state_.Finish(/*unlisted=*/true);
  if (duties.wake_joiner || duties.retire) Conclude(duties);
  return false;
}

// First in, first out, with no allocation. Not thread-safe.
class TaskQueue {
 public:
  TaskQueue() = default;
  TaskQueue(const TaskQueue&) = delete;
  TaskQueue& operator=(const TaskQueue&) = delete;

  bool empty() const { return first_ == nullptr; }

  void Push(Task& task) {
    task.next_in_queue_ = nullptr;
    *std::exchange(end_, &task.next_in_queue_) = &task;
  }

  // Null if empty.
  Task* Pop() {
    Task* const task = first_;
    if (task == nullptr) return nullptr;
    first_ = task->next_in_queue_;
    if (first_ == nullptr) end_ = &first_;
    __builtin_prefetch(first_, /*write=*/1);
    return task;
  }

  // Moves all of `other` to the back.
  void Append(TaskQueue& other) {
    if (other.empty()) return;
    *end_ = std::exchange(other.first_, nullptr);
    end_ = std::exchange(other.end_, &other.first_);
  }

 private:
  Task* first_ = nullptr;
  Task** end_ = &first_;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_TASK_H_
