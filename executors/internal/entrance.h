// Entrance: the way into an executor for those who may outlive it. Thread-safe.

#ifndef POLLEN_EXECUTORS_INTERNAL_ENTRANCE_H_
#define POLLEN_EXECUTORS_INTERNAL_ENTRANCE_H_

#include <atomic>
#include <cstddef>

namespace pollen {

class Executor;
class Task;

namespace internal {

class Entrance {
 public:
  explicit Entrance(Executor& executor) : executor_(&executor) {}

  // To make a task with. It may have been destroyed.
  Executor* executor() const { return executor_; }

  // Starts the task, or refuses it if the entrance is closed.
  void Admit(Task& task);

  // Returns once nobody is inside.
  void Close();

 private:
  static constexpr size_t kClosed = 1;
  static constexpr size_t kVisitor = 2;

  Executor* const executor_;
  std::atomic<size_t> state_ = 0;
};

}  // namespace internal
}  // namespace pollen

#endif  // POLLEN_EXECUTORS_INTERNAL_ENTRANCE_H_
