// One thread of the work-stealing executor.
//
// Spawning or waking a task never wakes another worker. Instead, whenever some
// worker is busy and some is idle, an idle one keeps watch: it sleeps with a
// short timeout, steals old backlogs, and stands in for a worker that is stuck.
//
// Two steps keep that so. A worker that turns busy publishes it, then drafts a
// sleeper if nobody is watching. A worker that goes to sleep publishes it, then
// keeps watch instead if one is busy and nobody is watching. `mode_` is
// seq_cst, so at least one of any two sees the other. The inbox is paired
// likewise.

#ifndef POLLEN_EXECUTORS_STEALING_WORKER_H_
#define POLLEN_EXECUTORS_STEALING_WORKER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "pollen/executors/executor.h"
#include "pollen/executors/inbox.h"
#include "pollen/executors/pacer.h"
#include "pollen/executors/stealing/run_queue.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/instant.h"

namespace pollen::internal {

class StealingWorker;

// What the workers of one executor share.
struct Crew {
  std::vector<std::unique_ptr<StealingWorker>> workers;
  // Relaxed: the Notify that follows a store orders it for a sleeping worker.
  std::atomic<bool> stopping = false;
  alignas(64) Inbox inbox;
};

class StealingWorker final : Worker {
 public:
  // To be added to `crew` next.
  StealingWorker(Executor& executor, Crew& crew,
                 std::unique_ptr<Driver> driver);

  // Runs until the crew is stopping.
  void Work();

  // Any thread may call these two.
  bool is_idle() const { return mode_ != Mode::kBusy; }
  void Notify() { driver_->Notify(); }

  // Once the crew has stopped.
  Task* TakeQueued() { return queue_.Pop(); }

 private:
  enum class Mode : uint8_t { kBusy, kWatching, kAsleep };

  void PushWoken(Task& task) override { queue_.PushWoken(task); }
  void PushSpawned(Task& task) override { queue_.PushSpawned(task); }

  bool is_stopping() const {
    return crew_.stopping.load(std::memory_order_relaxed);  // See Crew.
  }

  // The first other worker, going round from this one, that `accept` takes.
  template <typename Predicate>
  StealingWorker* FindOther(Predicate accept) const;
  StealingWorker* FindOtherIn(Mode mode) const;

  void Pause();
  void StartBatch(Instant now);
  void RescueStuckWorkers(Instant now);
  RunQueue::Find Look(Instant now);

  void Idle();
  bool StepBack(Instant now);
  int64_t NextWatchInterval(RunQueue::Find find);
  void TurnBusy(Instant now);

  Crew& crew_;
  const size_t index_;
  const std::unique_ptr<Driver> driver_;
  Pacer pacer_;
  Instant next_rescue_;
  Instant on_duty_until_;
  int64_t watch_interval_;
  bool looked_twice_ = false;

  // What other workers read, apart from what changes with every poll.
  alignas(64) std::atomic<Mode> mode_ = Mode::kAsleep;
  alignas(64) std::atomic<Instant> batch_started_;  // Relaxed: only a hint.
  alignas(64) RunQueue queue_;
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_STEALING_WORKER_H_
