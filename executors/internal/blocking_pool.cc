#include "pollen/executors/internal/blocking_pool.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <optional>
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

constinit thread_local const BlockingPool* pool_of_thread = nullptr;

}  // namespace

// Shared, so that it can be notified after the lock has been released.
struct BlockingPool::Thread : ListNode, std::enable_shared_from_this<Thread> {
  Task* job = nullptr;  // Retained while it is busy.
  std::condition_variable wakeup;
};

absl::Status BlockingPool::SetLimit(int threads) {
  if (threads < 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("blocking_threads must be at least 1, not ", threads));
  }
  const Lock lock(mutex_);
  limit_ = threads;
  WakeIdle();  // Those over the limit end now, and not when handed a job.
  Grow().IgnoreError();  // The next Submit tries again.
  return absl::OkStatus();
}

absl::Status BlockingPool::Submit(Task& job, Bindings bindings) {
  job.bindings_ = std::move(bindings);
  Lock lock(mutex_);
  if (closed_) {
    lock.unlock();
    job.Refuse();
    return absl::OkStatus();
  }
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

bool BlockingPool::IsInside() const { return pool_of_thread == this; }

void BlockingPool::Work() {
  pool_of_thread = this;
  const auto self = std::make_shared<Thread>();
  Lock lock(mutex_);
  do {
    --coming_;
    while (threads_ <= limit_ && !queue_.empty()) {
      Task& job = *queue_.Pop();
      --queued_;
      self->job = &job;
      job.Retain();
      busy_.PushBack(*self);
      lock.unlock();
      job.RunJob();
      lock.lock();
      self->Unlink();
      job.Release();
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

void BlockingPool::WakeIdle() {
  for (; Thread* idle = idle_.PopFront(); ++coming_) idle->wakeup.notify_one();
}

BlockingPool::Unfinished BlockingPool::Close(absl::Duration patience) {
  Lock lock(mutex_);
  closed_ = true;
  WakeIdle();
  const auto all_ended = [this] { return threads_ == 0; };
  // A century at most, so that adding it to the clock cannot overflow.
  patience = std::clamp(patience, absl::ZeroDuration(), absl::Hours(876'000));
  all_ended_.wait_for(lock, absl::ToChronoNanoseconds(patience), all_ended);

  TaskQueue unstarted;
  unstarted.Append(queue_);
  queued_ = 0;
  Unfinished unfinished;
  for (Thread* busy = busy_.front(); busy != nullptr;
       busy = busy_.after(*busy)) {
    const Task& job = *busy->job;
    if (!job.is_finished()) unfinished.running.push_back(job.spawn_site());
  }
  // If none is stuck, all are about to end, however little patience there was.
  if (unfinished.running.empty()) all_ended_.wait(lock, all_ended);
  abandoned_ = true;
  const std::optional<pthread_t> last = std::exchange(unjoined_, {});
  lock.unlock();

  if (last.has_value()) ::pthread_join(*last, nullptr);
  while (Task* job = unstarted.Pop()) {
    if (!job->is_finished()) unfinished.cancelled.push_back(job->spawn_site());
    job->Cancel();
    job->RunJob();
  }
  return unfinished;
}

}  // namespace pollen::internal
