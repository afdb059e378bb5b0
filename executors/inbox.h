// Inbox: a queue of tasks that any thread may use, and that costs one load to
// find empty.

#ifndef POLLEN_EXECUTORS_INBOX_H_
#define POLLEN_EXECUTORS_INBOX_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "absl/base/thread_annotations.h"
#include "pollen/executors/task.h"
#include "pollen/future/internal/mutex.h"

namespace pollen {
namespace internal {

// size_ is seq_cst, so that a worker can announce that it is idle and then look
// here, while a producer pushes and then looks for idle workers, and at least
// one of them sees the other. The parameters are for the model checker.
template <typename Item, typename Queue, template <typename> class Atomic>
class BasicInbox {
 public:
  size_t size() const { return size_.load(); }
  bool empty() const { return size() == 0; }

  void Push(Item& task) {
    const BasicMutexLock<Atomic> lock(mutex_);
    tasks_.Push(task);
    size_.fetch_add(1);
  }

  // Moves all of `tasks`, which are `count` in number.
  void PushAll(Queue& tasks, size_t count) {
    const BasicMutexLock<Atomic> lock(mutex_);
    tasks_.Append(tasks);
    size_.fetch_add(count);
  }

  // Moves up to `limit` of the oldest to `out`.
  void Take(Queue& out, size_t limit = SIZE_MAX) {
    if (empty()) return;
    const BasicMutexLock<Atomic> lock(mutex_);
    if (size() <= limit) {
      out.Append(tasks_);
      size_.store(0);
      return;
    }
    for (size_t i = 0; i < limit; ++i) out.Push(*tasks_.Pop());
    size_.fetch_sub(limit);
  }

 private:
  BasicMutex<Atomic> mutex_;
  Queue tasks_ ABSL_GUARDED_BY(mutex_);
  Atomic<size_t> size_ = 0;
};

}  // namespace internal

using Inbox = internal::BasicInbox<Task, TaskQueue, std::atomic>;

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_INBOX_H_
