#include "pollen/executors/internal/blocking.h"

#include "absl/base/no_destructor.h"
#include "absl/base/thread_annotations.h"
#include "pollen/executors/internal/scope.h"
#include "pollen/executors/task.h"
#include "pollen/executors/turnstile.h"
#include "pollen/future/blocking_wait.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/mutex.h"

namespace pollen::internal {
namespace {

template <typename Predicate>
bool AnyScope(const Scope* scope, Predicate predicate) {
  while (scope != nullptr && !predicate(*scope)) scope = scope->outer;
  return scope != nullptr;
}

// A thread that is in the middle of some tasks and blocked on another. Every
// thread in a cycle is blocked, so the last to join finds it.
class BlockedThread : public ListNode {
 public:
  explicit BlockedThread(const Task& awaited)
      : scope_(current_scope), awaited_(awaited) {
    if (scope_ == nullptr) return;  // Nothing can be waiting for it.
    const MutexLock lock(mutex_);
    All().PushBack(*this);
    const BlockedThread* runner = RunnerOf(awaited_);
    while (runner != nullptr && runner != this) {
      runner = RunnerOf(runner->awaited_);
    }
    if (runner == nullptr) return;
    Misuse(
        "tasks are waiting for each other to be destroyed, because each has "
        "dropped the JoinHandle of the next. Break the cycle: call Cancel() "
        "and Detach() on one of the handles instead of dropping it.",
        awaited_.spawn_site());
  }

  ~BlockedThread() {
    if (scope_ == nullptr) return;
    const MutexLock lock(mutex_);
    Unlink();
  }

 private:
  static List<BlockedThread>& All() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    static absl::NoDestructor<List<BlockedThread>> all;
    return *all;
  }

  static const BlockedThread* RunnerOf(const Task& task)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    const auto runs = [&](const Scope& scope) { return scope.task == &task; };
    const BlockedThread* thread = All().front();
    while (thread != nullptr && !AnyScope(thread->scope_, runs)) {
      thread = All().after(*thread);
    }
    return thread;
  }

  static inline constinit Mutex mutex_;

  const Scope* const scope_;
  const Task& awaited_;
};

}  // namespace

void BlockUntilFinished(Task& task) {
  Alarm alarm;
  if (task.PollFinished(alarm.waker())) return;
  const Turnstile::Hold none(nullptr);
  const BlockedThread blocked(task);
  alarm.Wait();
}

bool IsInside(const Executor& executor) {
  return AnyScope(current_scope, [&](const Scope& scope) {
    return scope.executor == &executor;
  });
}

}  // namespace pollen::internal
