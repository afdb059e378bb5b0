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
      index_(crew.workers.size()),
      driver_(std::move(driver)),
      watch_interval_(kLongestWatch),
      queue_(crew.inbox) {
  driver_->reactor().set_family(&crew);
}

template <typename Predicate>
StealingWorker* StealingWorker::FindOther(Predicate accept) const {
  const size_t count = crew_.workers.size();
  for (size_t next = index_ + 1; next < index_ + count; ++next) {
    StealingWorker& other = *crew_.workers[next < count ? next : next - count];
    if (accept(other)) return &other;
  }
  return nullptr;
}

StealingWorker* StealingWorker::FindOtherIn(Mode mode) const {
  return FindOther(
      [mode](StealingWorker& other) { return other.mode_ == mode; });
}

void StealingWorker::Work() {
  const Driver::Ownership ownership(*driver_);
  const Attachment attachment(*this);
  while (!is_stopping()) {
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
  if (!crew_.inbox.empty()) {
    const size_t share = crew_.inbox.size() / crew_.workers.size() + 1;
    TaskQueue taken;
    crew_.inbox.Take(taken, std::min(share, kMaxInboxShare));
    while (Task* task = taken.Pop()) queue_.PushWoken(*task);
  }
  // There may be no idle worker to do it.
  if (now >= next_rescue_) RescueStuckWorkers(now);
}

void StealingWorker::RescueStuckWorkers(Instant now) {
  next_rescue_ = now.PlusNanoseconds(kStuckAfter);
  FindOther([&](StealingWorker& other) {
    if (other.is_idle() ||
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
  FindOther([&](StealingWorker& other) {
    if (other.is_idle()) return false;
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
  while (queue_.empty() && crew_.inbox.empty() && !is_stopping()) {
    const RunQueue::Find find = Look(now);
    if (!queue_.empty()) break;
    const bool watching = StepBack(now);
    if (!crew_.inbox.empty()) break;
    const Instant limit = watching
                              ? now.PlusNanoseconds(NextWatchInterval(find))
                              : Instant::Max();
    now = std::exchange(rested, true) ? driver_->Doze(limit)
                                      : driver_->Park(limit);
    if (!watching && mode_ == Mode::kWatching) {
      on_duty_until_ = now.PlusNanoseconds(kTourOfDuty);
    }
  }
  // Work found without resting must not keep timers and sockets waiting.
  TurnBusy(rested ? now : driver_->Poll());
}

// Publishes that this worker is idle, and returns whether it must keep watch.
bool StealingWorker::StepBack(Instant now) {
  if (now >= on_duty_until_) {
    mode_ = Mode::kAsleep;
    if (FindOtherIn(Mode::kWatching) != nullptr ||
        FindOtherIn(Mode::kBusy) == nullptr) {
      return false;
    }
  }
  if (mode_ != Mode::kWatching) mode_ = Mode::kWatching;
  return true;
}

// A young backlog earns one early second look. Otherwise the watch slackens.
int64_t StealingWorker::NextWatchInterval(RunQueue::Find find) {
  looked_twice_ = find == RunQueue::Find::kYoungBacklog && !looked_twice_;
  if (looked_twice_) return kShortestWatch;
  return std::exchange(watch_interval_,
                       std::min(watch_interval_ * 2, kLongestWatch));
}

void StealingWorker::TurnBusy(Instant now) {
  StartBatch(now);
  if (mode_ == Mode::kBusy) return;
  mode_ = Mode::kBusy;
  if (FindOtherIn(Mode::kWatching) != nullptr) return;
  // If the exchange fails, that worker has since turned busy or watchful.
  StealingWorker* const drafted = FindOther([](StealingWorker& other) {
    Mode asleep = Mode::kAsleep;
    return other.mode_ == asleep &&
           other.mode_.compare_exchange_strong(asleep, Mode::kWatching);
  });
  if (drafted != nullptr) drafted->Notify();
}

}  // namespace pollen::internal
