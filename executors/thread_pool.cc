#include "pollen/executors/thread_pool.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/executors/internal/threads.h"
#include "pollen/future/status_macros.h"

namespace pollen {
namespace {

// The one queue. It wakes one sleeper at a time, who wakes the next if tasks
// remain, so a burst does not cost a system call for each task.
class SharedQueue {
 public:
  void Push(Task& task) {
    std::unique_lock lock(mutex_);
    tasks_.Push(task);
    WakeOne(lock);
  }

  // Queues `again`, if there is one, and waits for a task. Null once closed.
  Task* Exchange(Task* again) {
    std::unique_lock lock(mutex_);
    if (again != nullptr) tasks_.Push(*again);
    while (tasks_.empty() && !closed_) {
      ++sleepers_;
      wakeup_.wait(lock);
      --sleepers_;
      waking_ = false;
    }
    if (closed_) return nullptr;
    Task* const task = tasks_.Pop();
    if (!tasks_.empty()) WakeOne(lock);
    return task;
  }

  void Close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    wakeup_.notify_all();
  }

  Task* TryPop() {
    const std::lock_guard lock(mutex_);
    return tasks_.Pop();
  }

 private:
  void WakeOne(std::unique_lock<std::mutex>& lock) {
    if (sleepers_ == 0 || std::exchange(waking_, true)) return;
    lock.unlock();
    wakeup_.notify_one();
  }

  std::mutex mutex_;  // Guards all below.
  std::condition_variable wakeup_;
  TaskQueue tasks_;
  int sleepers_ = 0;
  bool waking_ = false;
  bool closed_ = false;
};

class alignas(64) PoolWorker final : Worker {
 public:
  PoolWorker(Executor& executor, Driver& driver, SharedQueue& queue)
      : Worker(executor, driver), queue_(queue) {}

  void Work() {
    const Attachment attachment(*this);
    Task* again = nullptr;
    while (Task* task = queue_.Exchange(again)) {
      again = Run(*task) ? task : nullptr;
    }
  }

 private:
  void PushWoken(Task& task) override { queue_.Push(task); }

  SharedQueue& queue_;
};

class ThreadPoolExecutor final : public Executor {
 public:
  explicit ThreadPoolExecutor(std::unique_ptr<Driver> driver)
      : driver_(std::move(driver)) {}
  ~ThreadPoolExecutor() override { Stop(); }

  absl::Status Start(int count) {
    for (int i = 0; i < count; ++i) {
      workers_.emplace_back(*this, *driver_, queue_);
    }
    for (PoolWorker& worker : workers_) {
      POLLEN_RETURN_IF_ERROR(threads_.Start([&worker] { worker.Work(); }));
    }
    return threads_.Start([this] { Drive(); });
  }

 private:
  void Drive() {
    const Driver::Ownership ownership(*driver_);
    // Relaxed: Notify and Park order it.
    while (!stopping_.load(std::memory_order_relaxed)) driver_->Park();
  }

  void Inject(Task& task) override { queue_.Push(task); }
  Task* TakeQueued() override { return queue_.TryPop(); }

  void Stop() override {
    queue_.Close();
    stopping_.store(true, std::memory_order_relaxed);  // See Drive.
    driver_->Notify();
    threads_.JoinAll();
  }

  const std::unique_ptr<Driver> driver_;
  SharedQueue queue_;
  std::deque<PoolWorker> workers_;
  std::atomic<bool> stopping_ = false;
  internal::Threads threads_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> ThreadPool::Create(
    const ReactorFactory& make_reactor) const {
  POLLEN_ASSIGN_OR_RETURN(const int count, internal::WorkerCount(threads));
  POLLEN_ASSIGN_OR_RETURN(
      auto driver, Driver::Create(make_reactor, Sharing::kDedicated, spin));
  auto executor = std::make_unique<ThreadPoolExecutor>(std::move(driver));
  POLLEN_RETURN_IF_ERROR(executor->Start(count));
  return executor;
}

}  // namespace pollen
