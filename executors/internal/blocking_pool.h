// The threads that run a runtime's blocking jobs, first come, first served.
//
// A thread starts when a job finds none idle, up to a limit, and ends when it
// has been idle for a moment. Thread-safe. Its threads share it, so a job that
// is stuck can outlive the runtime.

#ifndef POLLEN_EXECUTORS_INTERNAL_BLOCKING_POOL_H_
#define POLLEN_EXECUTORS_INTERNAL_BLOCKING_POOL_H_

#include <pthread.h>

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "pollen/executors/internal/bindings.h"
#include "pollen/executors/task.h"
#include "pollen/future/internal/list.h"

namespace pollen::internal {

class BlockingPool : public std::enable_shared_from_this<BlockingPool> {
 public:
  static constexpr int kDefaultLimit = 512;

  absl::Status SetLimit(int threads);

  // Queues a job, or refuses it after Close. An error means that a thread could
  // not start: call Retry until it returns true. Only one caller at a time is
  // told so.
  absl::Status Submit(Task& job, Bindings bindings);
  bool Retry();

  // Empty while it has jobs. Two equal marks mean that it had none in between.
  std::optional<uint64_t> IdleMark();

  // Waits up to `patience` for its jobs, then cancels those that are queued.
  // Returns where all that did not finish were spawned.
  struct Unfinished {
    std::vector<std::source_location> cancelled;
    std::vector<std::source_location> running;
  };
  Unfinished Close(absl::Duration patience);

  // Whether the calling thread is one of its own.
  [[gnu::noinline]] bool IsInside() const;

 private:
  struct Thread;
  using Lock = std::unique_lock<std::mutex>;

  absl::Status Grow();
  void WakeIdle();
  void Work();
  bool Rest(Thread& self, Lock& lock);
  void Retire(Lock& lock);

  std::mutex mutex_;  // Guards all below.
  TaskQueue queue_;
  size_t queued_ = 0;
  uint64_t submitted_ = 0;
  size_t limit_ = kDefaultLimit;
  size_t threads_ = 0;
  size_t coming_ = 0;  // Started or woken, and yet to look at the queue.
  List<Thread> busy_;
  List<Thread> idle_;  // The newest is woken first, so that the rest can end.
  bool retrying_ = false;
  bool closed_ = false;
  bool abandoned_ = false;
  std::optional<pthread_t> unjoined_;  // Each that ends joins the one before.
  std::condition_variable all_ended_;
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_INTERNAL_BLOCKING_POOL_H_
