#include "pollen/executors/single_thread.h"

#include <condition_variable>
#include <memory>
#include <mutex>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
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
    if (!BecomeRunner(root)) return;
    {
      const Driver::Ownership ownership(*driver_);
      const Attachment attachment(*this);
      const auto done = [&root] { return root.is_finished(); };
      while (!RunReadyTasks(done)) pacer_.Restart(driver_->Park());
    }
    const std::lock_guard lock(runner_mutex_);
    has_runner_ = false;
    runner_news_.notify_all();
  }

  void RunUntil(absl::FunctionRef<bool()> done) override {
    const Driver::Ownership ownership(*driver_);
    const Attachment attachment(*this);
    while (!RunReadyTasks(done)) {
      pacer_.Restart(driver_->Park(Now() + absl::Milliseconds(1)));
    }
  }

 private:
  // Returns false if the thread that is already in BlockOn finishes `root`.
  bool BecomeRunner(Task& root) {
    std::unique_lock lock(runner_mutex_);
    if (has_runner_) {
      root.PollFinished(MakeWaker([this] {
        const std::lock_guard news_lock(runner_mutex_);
        runner_news_.notify_all();
      }));
      runner_news_.wait(lock,
                        [&] { return !has_runner_ || root.is_finished(); });
    }
    return !std::exchange(has_runner_, true);
  }

  // Returns true when `done` does, or false when no task is ready.
  template <typename Done>
  bool RunReadyTasks(Done done) {
    const Turnstile::Hold hold(&turnstile_);
    inbox_.Take(ready_);
    while (!done()) {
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
  std::mutex runner_mutex_;
  std::condition_variable runner_news_;
  bool has_runner_ = false;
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
