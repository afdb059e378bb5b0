#include "pollen/executors/work_stealing.h"

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/executors/internal/threads.h"
#include "pollen/executors/stealing/worker.h"
#include "pollen/future/status_macros.h"

namespace pollen {
namespace {

class WorkStealingExecutor final : public Executor {
 public:
  ~WorkStealingExecutor() override { Stop(); }

  void AddWorker(std::unique_ptr<Driver> driver) {
    crew_.Add(std::make_unique<internal::StealingWorker>(*this, crew_,
                                                         std::move(driver)));
  }

  absl::Status Start() {
    for (const auto& worker : crew_.workers()) {
      POLLEN_RETURN_IF_ERROR(threads_.Start([&worker] { worker->Work(); }));
    }
    return absl::OkStatus();
  }

 private:
  void Inject(Task& task) override { crew_.Inject(task); }

  void Stop() override {
    crew_.Stop();
    threads_.JoinAll();
  }

  Task* TakeQueued() override {
    if (leftovers_.empty()) {
      for (const auto& worker : crew_.workers()) {
        while (Task* task = worker->TakeQueued()) leftovers_.Push(*task);
      }
      crew_.inbox().Take(leftovers_);
    }
    return leftovers_.Pop();
  }

  internal::Crew crew_;
  internal::Threads threads_;
  TaskQueue leftovers_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executor>> WorkStealing::Create(
    const ReactorFactory& make_reactor) const {
  POLLEN_ASSIGN_OR_RETURN(const int count, internal::WorkerCount(threads));
  auto executor = std::make_unique<WorkStealingExecutor>();
  for (int i = 0; i < count; ++i) {
    POLLEN_ASSIGN_OR_RETURN(
        auto driver, Driver::Create(make_reactor, Sharing::kPerWorker, spin));
    executor->AddWorker(std::move(driver));
  }
  POLLEN_RETURN_IF_ERROR(executor->Start());
  return executor;
}

}  // namespace pollen
