// Executor: decides which thread polls which task, and when.
//
// An executor is its queues and its loops. Tasks, cancellation and shutdown are
// the same for all, and live here and in Worker. A loop looks like this:
//
//   Worker::Attachment attachment(worker);
//   while (running) {
//     while (Task* task = queue.Pop()) {
//       if (worker.Run(*task)) queue.Push(*task);
//       if (pacer.Step()) pacer.Restart(driver.Poll());
//     }
//     pacer.Restart(driver.Park());
//   }
//
// Lifetime: Runtime owns it, and calls Shutdown before the destructor.

#ifndef POLLEN_EXECUTORS_EXECUTOR_H_
#define POLLEN_EXECUTORS_EXECUTOR_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <source_location>
#include <vector>

#include "absl/functional/function_ref.h"
#include "pollen/executors/internal/entrance.h"
#include "pollen/executors/internal/scope.h"
#include "pollen/executors/task.h"
#include "pollen/executors/turnstile.h"
#include "pollen/reactors/driver.h"

namespace pollen {

class Executor {
 public:
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  // Returns once `root` has finished. By default the calling thread sleeps; an
  // executor without threads of its own runs its loop here.
  virtual void RunUntilFinished(Task& root);

  // The same until `done`, which it calls at least every millisecond, or
  // between polls that are longer. Nothing else is running the loop meanwhile.
  virtual void RunUntil(absl::FunctionRef<bool()> done);

  // The rest is for Runtime and RuntimeHandle.

  // In order: closes the entrance, stops polling, destroys every task, and
  // waits for other threads to be out of the executor. What is spawned
  // meanwhile is never polled. Returns where the tasks that it found were
  // spawned.
  std::vector<std::source_location> Shutdown();

  // Tasks that have not ended. While they come and go it can be too high.
  uint64_t live_tasks() const;

  const std::shared_ptr<internal::Entrance>& entrance() { return entrance_; }

 protected:
  // With a turnstile, no task's destructors run while another thread holds it.
  explicit Executor(Turnstile* turnstile = nullptr);

 private:
  friend class Task;
  friend class Worker;

  // Queues a task for a thread that is not one of the workers, and makes sure
  // that one of them notices. It must work after Stop too.
  virtual void Inject(Task& task) = 0;

  // Returns once no worker is polling or ever will.
  virtual void Stop() {}

  // After Stop: removes a task from any queue. Null if all are empty.
  virtual Task* TakeQueued() = 0;

  void Deliver(Task& task);
  template <typename Fn>
  void ForEachListed(Fn visit);

  Turnstile* const turnstile_;
  const std::shared_ptr<internal::Entrance> entrance_;

  internal::TaskList strays_;
  std::vector<internal::TaskList*> lists_ = {&strays_};
  std::atomic<size_t> injectors_ = 0;
};

// The part of an executor that one thread at a time runs. Make every worker
// before the first thread starts, and keep it until the executor is destroyed.
class Worker {
 public:
  // Makes the calling thread this worker for as long as it lives.
  class Attachment {
   public:
    explicit Attachment(Worker& worker);
    Attachment(const Attachment&) = delete;
    Attachment& operator=(const Attachment&) = delete;
    ~Attachment();
  };

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  // Polls the task once, or destroys it if it was cancelled. Returns whether it
  // was woken meanwhile, and so must be queued again.
  [[nodiscard, gnu::always_inline]] bool Run(Task& task) {
    return task.Run(scope_, driver_, suspended_);
  }

 protected:
  // Tasks will find their timers and sockets in `driver`.
  Worker(Executor& executor, Driver& driver);
  ~Worker() = default;

 private:
  friend class Task;

  // Queue a task on this worker's own thread.
  virtual void PushWoken(Task& task) = 0;
  virtual void PushSpawned(Task& task) { PushWoken(task); }

  internal::Scope scope_;
  Driver& driver_;
  internal::TaskList suspended_;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_EXECUTOR_H_
