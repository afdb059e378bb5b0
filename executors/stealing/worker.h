// One thread of the work-stealing executor. crew.h says when it may sleep.

#ifndef POLLEN_EXECUTORS_STEALING_WORKER_H_
#define POLLEN_EXECUTORS_STEALING_WORKER_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "pollen/executors/executor.h"
#include "pollen/executors/inbox.h"
#include "pollen/executors/pacer.h"
#include "pollen/executors/stealing/crew.h"
#include "pollen/executors/stealing/run_queue.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/instant.h"

namespace pollen::internal {

class StealingWorker;

using Crew = BasicCrew<StealingWorker, Inbox, std::atomic>;

class StealingWorker final : Worker {
 public:
  // To be added to `crew` next.
  StealingWorker(Executor& executor, Crew& crew,
                 std::unique_ptr<Driver> driver);

  // Runs until the crew is stopping.
  void Work();

  // Any thread may call these two.
  Crew::Seat& seat() { return seat_; }
  void Notify() { driver_->Notify(); }

  // Once the crew has stopped.
  Task* TakeQueued() { return queue_.Pop(); }

 private:
  void PushWoken(Task& task) override { queue_.PushWoken(task); }
  void PushSpawned(Task& task) override { queue_.PushSpawned(task); }

  void Pause();
  void StartBatch(Instant now);
  void RescueStuckWorkers(Instant now);
  RunQueue::Find Look(Instant now);

  void Idle();
  int64_t NextWatchInterval(RunQueue::Find find);

  Crew& crew_;
  const size_t index_;
  const std::unique_ptr<Driver> driver_;
  Pacer pacer_;
  Instant next_rescue_;
  Instant on_duty_until_;
  int64_t watch_interval_;
  bool looked_twice_ = false;

  // What other workers read, apart from what changes with every poll.
  alignas(64) Crew::Seat seat_;
  alignas(64) std::atomic<Instant> batch_started_;  // Relaxed: only a hint.
  alignas(64) RunQueue queue_;
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_STEALING_WORKER_H_
