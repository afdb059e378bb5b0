#include "pollen/executors/stealing/worker.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace pollen::internal {
namespace {

// In nanoseconds.
constexpr int64_t kShortestWatch = 50'000;
constexpr int64_t kLongestWatch = 1'000'000;
constexpr int64_t kStuckAfter = 1'000'000;

// A drafted worker watches this long even if nobody seems busy, so that a run
// of short bursts does not draft it for each.
constexpr int64_t kTourOfDuty = 10'000'000;

constexpr size_t kMaxInboxShare = 128;

}  // namespace

StealingWorker::StealingWorker(Executor& executor, Crew& crew,
                               std::unique_ptr<Driver> driver)
    : Worker(executor, *driver),
      crew_(crew),
      index_(crew.workers().size()),
      driver_(std::move(driver)),
      watch_interval_(kLongestWatch),
      queue_(crew.inbox()) {
  driver_->reactor().set_family(&crew);
}

void StealingWorker::Work() {
  const Driver::Ownership ownership(*driver_);
  const Attachment attachment(*this);
  while (!crew_.is_stopping()) {
    Task* const task = queue_.Pop();
    if (task == nullptr) {
      Idle();
      continue;
    }
    if (Run(*task)) queue_.PushWoken(*task);
    if (pacer_.Step()) Pause();
  }
}

void StealingWorker::Pause() { StartBatch(driver_->Poll()); }

void StealingWorker::StartBatch(Instant now) {
  pacer_.Restart(now);
  batch_started_.store(now, std::memory_order_relaxed);
  if (!crew_.inbox().empty()) {
    const size_t share = crew_.inbox().size() / crew_.workers().size() + 1;
    TaskQueue taken;
    crew_.inbox().Take(taken, std::min(share, kMaxInboxShare));
    while (Task* task = taken.Pop()) queue_.PushWoken(*task);
  }
  // There may be no idle worker to do it.
  if (now >= next_rescue_) RescueStuckWorkers(now);
}

void StealingWorker::RescueStuckWorkers(Instant now) {
  next_rescue_ = now.PlusNanoseconds(kStuckAfter);
  crew_.FindOther(index_, [&](StealingWorker& other) {
    if (other.seat_.is_idle() ||
        now < other.batch_started_.load(std::memory_order_relaxed)
                  .PlusNanoseconds(kStuckAfter)) {
      return false;
    }
    other.driver_->Assist();  // What it wakes lands in our queue.
    other.queue_.StealNow(queue_);
    return false;
  });
}

RunQueue::Find StealingWorker::Look(Instant now) {
  RunQueue::Find best = RunQueue::Find::kNothing;
  crew_.FindOther(index_, [&](StealingWorker& other) {
    if (other.seat_.is_idle()) return false;
    best = std::max(best, other.queue_.StealIfOld(queue_, now));
    return best == RunQueue::Find::kStolen;
  });
  if (best == RunQueue::Find::kStolen) {
    watch_interval_ = kShortestWatch;  // There may soon be more.
  } else if (now >= next_rescue_) {
    RescueStuckWorkers(now);
  }
  return best;
}

void StealingWorker::Idle() {
  Instant now = driver_->reactor().Now();
  bool rested = false;
  while (queue_.empty() && crew_.inbox().empty() && !crew_.is_stopping()) {
    const RunQueue::Find find = Look(now);
    if (!queue_.empty()) break;
    const Crew::AfterStepBack duty =
        crew_.StepBack(index_, seat_, now < on_duty_until_);
    if (duty == Crew::AfterStepBack::kTakeFromInbox) break;
    const bool watching = duty == Crew::AfterStepBack::kWatch;
    const Instant limit = watching
                              ? now.PlusNanoseconds(NextWatchInterval(find))
                              : Instant::Max();
    now = std::exchange(rested, true) ? driver_->Doze(limit)
                                      : driver_->Park(limit);
    if (!watching && seat_.is_watching()) {
      on_duty_until_ = now.PlusNanoseconds(kTourOfDuty);
    }
  }
  // Work found without resting must not keep timers and sockets waiting.
  StartBatch(rested ? now : driver_->Poll());
  crew_.TurnBusy(index_, seat_);
}

// A young backlog earns one early second look. Otherwise the watch slackens.
int64_t StealingWorker::NextWatchInterval(RunQueue::Find find) {
  looked_twice_ = find == RunQueue::Find::kYoungBacklog && !looked_twice_;
  if (looked_twice_) return kShortestWatch;
  return std::exchange(watch_interval_,
                       std::min(watch_interval_ * 2, kLongestWatch));
}

}  // namespace pollen::internal
