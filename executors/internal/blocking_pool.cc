#include "pollen/executors/internal/blocking_pool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/executors/internal/bindings.h"
#include "pollen/executors/internal/threads.h"

namespace pollen::internal {
namespace {

// Within R9's 100 ms, and still a thousand times what a thread costs to start.
constexpr std::chrono::milliseconds kKeepAlive(50);

}  // namespace

// Shared, so that it can be notified after the lock has been released.
struct BlockingPool::Thread : ListNode, std::enable_shared_from_this<Thread> {
  const std::thread::id id = std::this_thread::get_id();
  std::source_location job;
  std::condition_variable wakeup;
};

absl::Status BlockingPool::SetLimit(int threads) {
  if (threads < 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("blocking_threads must be at least 1, not ", threads));
  }
  const Lock lock(mutex_);
  limit_ = threads;
  Grow().IgnoreError();  // The next Submit tries again.
  return absl::OkStatus();
}

absl::Status BlockingPool::Submit(Task& job) {
  job.bindings_ = CurrentBindings();
  Lock lock(mutex_);
  queue_.Push(job);
  ++queued_;
  ++submitted_;
  if (Thread* idle = idle_.back()) {
    idle->Unlink();
    ++coming_;
    const std::shared_ptr<Thread> thread = idle->shared_from_this();
    lock.unlock();
    thread->wakeup.notify_one();
    return absl::OkStatus();
  }
  absl::Status grown = Grow();
  if (grown.ok() || std::exchange(retrying_, true)) return absl::OkStatus();
  return grown;
}

bool BlockingPool::Retry() {
  const Lock lock(mutex_);
  retrying_ = !Grow().ok();
  return !retrying_;
}

absl::Status BlockingPool::Grow() {
  for (; coming_ < queued_ && threads_ < limit_; ++coming_, ++threads_) {
    const auto thread =
        StartThread([pool = shared_from_this()] { pool->Work(); });
    if (!thread.ok()) return thread.status();
  }
  return absl::OkStatus();
}

void BlockingPool::Work() {
  const auto self = std::make_shared<Thread>();
  Lock lock(mutex_);
  do {
    --coming_;
    while (threads_ <= limit_ && !queue_.empty()) {
      Task& job = *queue_.Pop();
      --queued_;
      self->job = job.spawn_site();
      busy_.PushBack(*self);
      lock.unlock();
      job.RunJob();
      lock.lock();
      self->Unlink();
    }
  } while (!closed_ && threads_ <= limit_ && Rest(*self, lock));
  Retire(lock);
}

// Returns whether it was woken.
bool BlockingPool::Rest(Thread& self, Lock& lock) {
  idle_.PushBack(self);
  if (self.wakeup.wait_for(lock, kKeepAlive,
                           [&] { return !self.is_linked(); })) {
    return true;
  }
  self.Unlink();
  return false;
}

void BlockingPool::Retire(Lock& lock) {
  const std::optional<pthread_t> previous = std::exchange(unjoined_, {});
  if (abandoned_) {
    ::pthread_detach(::pthread_self());
  } else {
    unjoined_ = ::pthread_self();
  }
  if (--threads_ == 0) all_ended_.notify_all();
  lock.unlock();
  if (previous.has_value()) ::pthread_join(*previous, nullptr);
}

std::optional<uint64_t> BlockingPool::IdleMark() {
  const Lock lock(mutex_);
  if (!queue_.empty() || !busy_.empty()) return std::nullopt;
  return submitted_;
}

bool BlockingPool::IsInside() {
  const Lock lock(mutex_);
  const Thread* thread = busy_.front();
  while (thread != nullptr && thread->id != std::this_thread::get_id()) {
    thread = busy_.after(*thread);
  }
  return thread != nullptr;
}

BlockingPool::Unfinished BlockingPool::Close(absl::Duration patience) {
  Unfinished unfinished;
  TaskQueue unstarted;
  Lock lock(mutex_);
  closed_ = true;
  unstarted.Append(queue_);
  queued_ = 0;
  for (; Thread* idle = idle_.PopFront(); ++coming_) idle->wakeup.notify_one();
  lock.unlock();
  while (Task* job = unstarted.Pop()) {
    if (!job->is_finished()) unfinished.cancelled.push_back(job->spawn_site());
    job->Cancel();
    job->RunJob();
  }

  lock.lock();
  // A century at most, so that adding it to the clock cannot overflow.
  patience = std::clamp(patience, absl::ZeroDuration(), absl::Hours(876'000));
  all_ended_.wait_for(lock, absl::ToChronoNanoseconds(patience),
                      [this] { return threads_ == 0; });
  // Threads with no job are about to end, however little patience there was.
  all_ended_.wait(lock, [this] { return threads_ == 0 || !busy_.empty(); });
  abandoned_ = true;
  for (Thread* busy = busy_.front(); busy != nullptr;
       busy = busy_.after(*busy)) {
    unfinished.running.push_back(busy->job);
  }
  const std::optional<pthread_t> last = std::exchange(unjoined_, {});
  lock.unlock();
  if (last.has_value()) ::pthread_join(*last, nullptr);
  return unfinished;
}

}  // namespace pollen::internal
