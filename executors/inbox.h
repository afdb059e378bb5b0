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

// size_ is seq_cst, so that a worker can announce that it is idle and then look
// here, while a producer pushes and then looks for idle workers, and at least
// one of them sees the other.
class Inbox {
 public:
  size_t size() const { return size_; }
  bool empty() const { return size() == 0; }

  void Push(Task& task) {
    const internal::MutexLock lock(mutex_);
    tasks_.Push(task);
    ++size_;
  }

  // Moves all of `tasks`, which are `count` in number.
  void PushAll(TaskQueue& tasks, size_t count) {
    const internal::MutexLock lock(mutex_);
    tasks_.Append(tasks);
    size_ += count;
  }

  // Moves up to `limit` of the oldest to `out`.
  void Take(TaskQueue& out, size_t limit = SIZE_MAX) {
    if (empty()) return;
    const internal::MutexLock lock(mutex_);
    if (size_ <= limit) {
      out.Append(tasks_);
      size_ = 0;
      return;
    }
    for (size_t i = 0; i < limit; ++i) out.Push(*tasks_.Pop());
    size_ -= limit;
  }

 private:
  internal::Mutex mutex_;
  TaskQueue tasks_ ABSL_GUARDED_BY(mutex_);
  std::atomic<size_t> size_ = 0;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_INBOX_H_
