// An executor written from the public headers alone, as a user's would be: one
// background thread that runs every task from one locked queue.

#include <atomic>
#include <memory>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/conformance/conformance.h"
#include "pollen/executors/executor.h"
#include "pollen/executors/inbox.h"
#include "pollen/executors/pacer.h"
#include "pollen/executors/task.h"
#include "pollen/executors/turnstile.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/driver.h"
#include "pollen/runtime/by_name.h"

namespace {

class BackgroundExecutor final : public pollen::Executor, pollen::Worker {
 public:
  explicit BackgroundExecutor(std::unique_ptr<pollen::Driver> driver)
      : Executor(&turnstile_),
        Worker(*this, *driver),
        driver_(std::move(driver)) {
    thread_ = std::thread([this] { Work(); });
  }

 private:
  void Work() {
    const pollen::Driver::Ownership ownership(*driver_);
    const Attachment attachment(*this);
    pollen::Pacer pacer;
    while (!stopping_) {
      if (pollen::Task* task = TakeQueued()) {
        const pollen::Turnstile::Hold hold(&turnstile_);
        if (Run(*task)) queue_.Push(*task);
        if (pacer.Step()) pacer.Restart(driver_->Poll());
      } else {
        pacer.Restart(driver_->Park());
      }
    }
  }

  void PushWoken(pollen::Task& task) override { queue_.Push(task); }

  void Inject(pollen::Task& task) override {
    queue_.Push(task);
    driver_->Notify();
  }

  pollen::Task* TakeQueued() override {
    pollen::TaskQueue one;
    queue_.Take(one, 1);
    return one.Pop();
  }

  void Stop() override {
    stopping_ = true;
    driver_->Notify();
    thread_.join();
  }

  const std::unique_ptr<pollen::Driver> driver_;
  pollen::Turnstile turnstile_;
  pollen::Inbox queue_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

struct Background {
  static constexpr std::string_view kName = "background";

  absl::StatusOr<std::unique_ptr<pollen::Executor>> Create(
      const pollen::ReactorFactory& make_reactor) const {
    POLLEN_ASSIGN_OR_RETURN(
        auto driver, pollen::Driver::Create(make_reactor,
                                            pollen::Sharing::kPerWorker, spin));
    return std::make_unique<BackgroundExecutor>(std::move(driver));
  }

  absl::Duration spin;
};

std::vector<pollen::conformance::Pairing> Pairings() {
  pollen::RegisterExecutor(Background{}).IgnoreError();
  return {{.executor = "background", .reactor = "auto", .parallel = false}};
}

}  // namespace

POLLEN_CONFORMANCE_SUITE(CustomExecutor, Pairings());
