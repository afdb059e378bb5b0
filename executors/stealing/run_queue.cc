#include "pollen/executors/stealing/run_queue.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace pollen::internal {
namespace {

constexpr int64_t kOldBacklogNanoseconds = 50'000;

// A short line of spawned tasks is likely a path down a tree, whose oldest task
// is half of the work by itself.
constexpr size_t kLongestPath = 64;

}  // namespace

void RunQueue::Overflow(Lane& lane, Task& task) {
  TaskQueue oldest;
  size_t count = 0;
  for (; count < kCapacity / 2; ++count) {
    Task* const taken = lane.tasks.TakeOldest();
    if (taken == nullptr) break;
    oldest.Push(*taken);
  }
  overflow_.PushAll(oldest, count);
  Push(lane, task);
}

// Going oldest first walks a tree breadth-first, and memory would grow with
// each such pick. So they become rarer while the line keeps reaching new
// lengths, and frequent again when it merely fluctuates.
Task* RunQueue::PopOldestSpawned() {
  const size_t size = spawned_.tasks.size();
  if (size > high_water_) {
    high_water_ = size;
    oldest_period_ = std::min(oldest_period_ * 4, kMaxOldestPeriod);
  } else {
    high_water_ = std::min(high_water_, size + kLongestPath);
    oldest_period_ = std::max(oldest_period_ / 2, kMinOldestPeriod);
  }
  until_oldest_ = oldest_period_;
  return spawned_.tasks.TakeOldest();
}

RunQueue::Find RunQueue::StealIfOld(RunQueue& thief, Instant now) {
  Find find = Find::kNothing;
  for (Lane RunQueue::* const member :
       {&RunQueue::spawned_, &RunQueue::woken_}) {
    Lane& lane = this->*member;
    if (lane.tasks.empty()) continue;
    find = Find::kYoungBacklog;
    const uint64_t epoch = lane.tasks.epoch();
    if (lane.seen_epoch.exchange(epoch, std::memory_order_relaxed) != epoch) {
      lane.seen_at.store(now, std::memory_order_relaxed);
    } else if (now >= lane.seen_at.load(std::memory_order_relaxed)
                          .PlusNanoseconds(kOldBacklogNanoseconds) &&
               Steal(member, thief)) {
      return Find::kStolen;
    }
  }
  return find;
}

void RunQueue::StealNow(RunQueue& thief) {
  Steal(&RunQueue::woken_, thief);
  Steal(&RunQueue::spawned_, thief);
}

bool RunQueue::Steal(Lane RunQueue::* lane, RunQueue& thief) {
  auto& tasks = (this->*lane).tasks;
  const size_t size = tasks.size();
  const bool path = lane == &RunQueue::spawned_ && size <= kLongestPath;
  const size_t share = path ? 1 : (size + 1) / 2;
  size_t stolen = 0;
  for (; stolen < share; ++stolen) {
    Task* const task = tasks.TakeOldest();
    if (task == nullptr) break;
    thief.Push(thief.*lane, *task);
  }
  return stolen > 0;
}

}  // namespace pollen::internal
