#include "pollen/executors/executor.h"

#include <atomic>
#include <chrono>
#include <thread>

#include "pollen/executors/internal/blocking.h"
#include "pollen/executors/internal/scope.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/mutex.h"

namespace pollen {

void Executor::RunUntilFinished(Task& root) {
  internal::BlockUntilFinished(root);
}

// Until the task is queued, it keeps the executor from shutting down. Inject
// goes on to wake a worker after that, which is what the count covers.
void Executor::Deliver(Task& task) {
  // Relaxed: the queue that Inject pushes to publishes it.
  injectors_.fetch_add(1, std::memory_order_relaxed);
  Inject(task);
  // Pairs with the acquire in Shutdown.
  injectors_.fetch_sub(1, std::memory_order_release);
}

void Executor::Shutdown() {
  if (internal::IsInside(*this)) {
    internal::Misuse(
        "a Runtime was destroyed by one of its own tasks. Destroy it on the "
        "thread that called BlockOn, after BlockOn has returned.");
  }
  {
    const Turnstile::Hold none(nullptr);  // A worker may be waiting for it.
    Stop();
  }
  while (true) {
    const bool any_listed = CancelListed();
    bool any_queued = false;
    while (Task* task = TakeQueued()) {
      task->CancelQueued(strays_);
      any_queued = true;
    }
    if (any_queued) continue;
    // Acquire pairs with the release in Deliver.
    if (!any_listed && injectors_.load(std::memory_order_acquire) == 0) return;
    // Another thread is waking or destroying one of the tasks.
    const Turnstile::Hold none(nullptr);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
}

// Newest first: children then go before the parents that would otherwise
// destroy them recursively.
bool Executor::CancelListed() {
  bool any = false;
  for (internal::TaskList* list : lists_) {
    const internal::MutexLock lock(list->mutex);
    for (Task* task = list->tasks.back(); task != nullptr;
         task = list->tasks.before(*task)) {
      task->Cancel();
      any = true;
    }
  }
  return any;
}

Worker::Worker(Executor& executor, Driver& driver)
    : scope_{.executor = &executor, .worker = this}, driver_(driver) {
  executor.lists_.push_back(&suspended_);
}

Worker::Attachment::Attachment(Worker& worker) {
  internal::current_scope = &worker.scope_;
  Driver::UseClockOf(&worker.driver_);
}

Worker::Attachment::~Attachment() {
  Driver::UseClockOf(nullptr);
  internal::current_scope = nullptr;
}

}  // namespace pollen
