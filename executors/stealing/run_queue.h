// One worker's ready tasks, and the order in which they run and are stolen.
//
// Woken tasks run first in, first out. Spawned tasks run newest first, which
// walks a fork-join tree depth-first. The two kinds take turns, and now and
// then the oldest spawned task goes instead of the newest, so nothing starves.
//
// Threads: any worker may call the Steal methods on another's queue. The rest
// is for the owner.

#ifndef POLLEN_EXECUTORS_STEALING_RUN_QUEUE_H_
#define POLLEN_EXECUTORS_STEALING_RUN_QUEUE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "pollen/executors/inbox.h"
#include "pollen/executors/stealing/deque.h"
#include "pollen/executors/task.h"
#include "pollen/reactors/instant.h"

namespace pollen::internal {

class RunQueue {
 public:
  // Ordered from least to most promising.
  enum class Find : uint8_t { kNothing, kYoungBacklog, kStolen };

  // What does not fit goes to `overflow`.
  explicit RunQueue(Inbox& overflow) : overflow_(overflow) {}

  bool empty() const { return woken_.tasks.empty() && spawned_.tasks.empty(); }

  void PushWoken(Task& task) { Push(woken_, task); }
  void PushSpawned(Task& task) {
    Push(spawned_, task);
    // A turn for each child, or a task that spawns and yields would outrun
    // them.
    if (running_woken_ && spawned_turns_ < kMaxSpawnedTurns) ++spawned_turns_;
  }

  // Null if empty.
  Task* Pop() {
    if (spawned_turns_ > 0 && !spawned_.tasks.empty()) {
      if (Task* task = PopSpawned()) return task;
    }
    Task* const task = woken_.tasks.TakeOldest();
    if (task == nullptr) return PopSpawned();
    running_woken_ = true;
    spawned_turns_ = 1;
    return task;
  }

  // Steals from a backlog that was already there on an earlier look. Moving a
  // task costs more than a short poll, so one that comes and goes is left.
  Find StealIfOld(RunQueue& thief, Instant now);

  // Steals whatever the age, from an owner that is stuck.
  void StealNow(RunQueue& thief);

 private:
  static constexpr size_t kCapacity = 4096;
  static constexpr int32_t kMaxSpawnedTurns = 128;
  static constexpr int32_t kMinOldestPeriod = 32;
  static constexpr int32_t kMaxOldestPeriod = 1 << 16;

  struct Lane {
    // The first sighting of the present backlog. Relaxed: only hints.
    std::atomic<uint64_t> seen_epoch = 0;
    std::atomic<Instant> seen_at;
    Deque<Task, kCapacity> tasks;
  };

  void Push(Lane& lane, Task& task) {
    if (!lane.tasks.Push(task)) [[unlikely]] {
      Overflow(lane, task);
    }
  }

  Task* PopSpawned() {
    running_woken_ = false;
    if (spawned_turns_ > 0) --spawned_turns_;
    return --until_oldest_ > 0 ? spawned_.tasks.PopNewest()
                               : PopOldestSpawned();
  }

  void Overflow(Lane& lane, Task& task);
  Task* PopOldestSpawned();
  bool Steal(Lane RunQueue::* lane, RunQueue& thief);

  Inbox& overflow_;
  bool running_woken_ = false;
  int32_t spawned_turns_ = 0;  // Before the next woken task.
  int32_t until_oldest_ = kMinOldestPeriod;
  int32_t oldest_period_ = kMinOldestPeriod;
  size_t high_water_ = 0;  // Of spawned_, at recent oldest-first picks.
  Lane woken_;
  Lane spawned_;
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_STEALING_RUN_QUEUE_H_
