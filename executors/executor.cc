#include "pollen/executors/executor.h"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <ranges>
#include <source_location>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "pollen/executors/internal/blocking.h"
#include "pollen/executors/internal/scope.h"
#include "pollen/future/internal/mutex.h"

namespace pollen {

Executor::Executor(Turnstile* turnstile)
    : turnstile_(turnstile),
      entrance_(std::make_shared<internal::Entrance>(*this)) {}

void Executor::RunUntilFinished(Task& root) {
  internal::BlockUntilFinished(root);
}

void Executor::RunUntil(absl::FunctionRef<bool()> done) {
  while (!done()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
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

// Ends first: the start of a task whose end is seen is then seen too, and so
// are those of its children.
uint64_t Executor::live_tasks() const {
  uint64_t live = 0;
  // Both pair with the releases of the counts: see TaskList.
  for (const internal::TaskList* list : lists_) {
    live -= list->ended.load(std::memory_order_acquire);
  }
  for (const internal::TaskList* list : lists_) {
    live += list->started.load(std::memory_order_acquire);
  }
  return live;
}

// Newest first: children are then cancelled before the parents that would
// otherwise destroy them recursively. Strays last: a task that is still listed
// elsewhere can add to them.
template <typename Fn>
void Executor::ForEachListed(Fn visit) {
  for (internal::TaskList* list : std::views::reverse(lists_)) {
    const internal::MutexLock lock(list->mutex);
    for (Task* task = list->tasks.back(); task != nullptr;
         task = list->tasks.before(*task)) {
      visit(*task);
    }
  }
}

std::vector<std::source_location> Executor::Shutdown() {
  {
    const Turnstile::Hold none(nullptr);  // A worker may be waiting for it.
    entrance_->Close();
    Stop();
  }
  std::vector<std::source_location> sites;
  const auto note = [&sites](const Task& task) {
    if (!task.is_finished()) sites.push_back(task.spawn_site());
  };
  ForEachListed(note);
  while (true) {
    bool any_listed = false;
    ForEachListed([&any_listed](Task& task) {
      task.Cancel();
      any_listed = true;
    });
    bool any_queued = false;
    while (Task* task = TakeQueued()) {
      if (task->list_ == nullptr) note(*task);
      task->CancelQueued(strays_);
      any_queued = true;
    }
    if (any_queued) continue;
    // Acquire pairs with the release in Deliver.
    if (!any_listed && injectors_.load(std::memory_order_acquire) == 0) break;
    // Another thread is waking or destroying one of the tasks.
    const Turnstile::Hold none(nullptr);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return sites;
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
