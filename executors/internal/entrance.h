// Entrance: the way into an executor for those who may outlive it. Thread-safe.

#ifndef POLLEN_EXECUTORS_INTERNAL_ENTRANCE_H_
#define POLLEN_EXECUTORS_INTERNAL_ENTRANCE_H_

#include <atomic>
#include <cstddef>
#include <memory>

namespace pollen {

class Executor;
class Task;

namespace internal {

class BlockingPool;

class Entrance {
 public:
  explicit Entrance(Executor& executor);

  // To make a task with. It may have been destroyed.
  Executor* executor() const { return executor_; }

  // It outlives the executor, and then refuses jobs.
  BlockingPool& blocking_pool() const { return *blocking_pool_; }

  // Starts the task, or refuses it if the entrance is closed.
  void Admit(Task& task);

  // Returns once nobody is inside.
  void Close();

 private:
  static constexpr size_t kClosed = 1;
  static constexpr size_t kVisitor = 2;

  Executor* const executor_;
  const std::shared_ptr<BlockingPool> blocking_pool_;
  std::atomic<size_t> state_ = 0;
};

}  // namespace internal
}  // namespace pollen

#endif  // POLLEN_EXECUTORS_INTERNAL_ENTRANCE_H_
