#include "pollen/executors/single_thread.h"

#include <memory>
#include <mutex>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/executors/inbox.h"
#include "pollen/executors/pacer.h"
#include "pollen/future/status_macros.h"

namespace pollen {
namespace {

class SingleThreadExecutor final : public Executor, Worker {
 public:
  explicit SingleThreadExecutor(std::unique_ptr<Driver> driver)
      : Executor(&turnstile_),
        Worker(*this, *driver),
        driver_(std::move(driver)) {}

  void RunUntilFinished(Task& root) override {
    const std::lock_guard one_at_a_time(block_on_mutex_);
    const Driver::Ownership ownership(*driver_);
    const Attachment attachment(*this);
    while (!RunReadyTasks(root)) pacer_.Restart(driver_->Park());
  }

 private:
  // Returns true when `root` has finished, or false when none is ready.
  bool RunReadyTasks(const Task& root) {
    const Turnstile::Hold hold(&turnstile_);
    inbox_.Take(ready_);
    while (!root.is_finished()) {
      Task* const task = ready_.Pop();
      if (task == nullptr) return false;
      if (Run(*task)) ready_.Push(*task);
      turnstile_.LetOthersThrough();
      if (pacer_.Step()) {
        pacer_.Restart(driver_->Poll());
        inbox_.Take(ready_);
      }
    }
    return true;
  }

  void PushWoken(Task& task) override { ready_.Push(task); }
  void PushSpawned(Task& task) override { ready_.Push(task); }

  void Inject(Task& task) override {
    inbox_.Push(task);
    driver_->Notify();
  }

  Task* TakeQueued() override {
    inbox_.Take(ready_);
    return ready_.Pop();
  }

  Turnstile turnstile_;
  TaskQueue ready_;
  Pacer pacer_;
  Inbox inbox_;
  std::mutex block_on_mutex_;
  const std::unique_ptr<Driver> driver_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> SingleThread::Create(
    const ReactorFactory& make_reactor) const {
  POLLEN_ASSIGN_OR_RETURN(
      auto driver, Driver::Create(make_reactor, Sharing::kExclusive, spin));
  return std::make_unique<SingleThreadExecutor>(std::move(driver));
}

}  // namespace pollen
