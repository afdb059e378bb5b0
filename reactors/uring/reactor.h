// The io_uring reactor: submits for dirty sources, waits, and hands out
// completions. See reactors/reactor.h for the contract.
//
// Under Sharing::kExclusive, Leave ends every operation, and they are armed
// again when next needed; a file call that the kernel has begun is waited for.
// So between two calls of BlockOn any thread can close
// a socket at once, and the kernel interrupts nobody. It starts on a ring that
// belongs to one thread, and changes for good to the shared ring if another
// enters.

#ifndef POLLEN_REACTORS_URING_REACTOR_H_
#define POLLEN_REACTORS_URING_REACTOR_H_

#include <liburing.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/file_call.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/uring/buffer_pool.h"
#include "pollen/reactors/uring/ring.h"
#include "pollen/reactors/uring/source.h"

namespace pollen::internal {

class UringReactor final : public Reactor {
 public:
  // `exclusive` may be null.
  UringReactor(std::string_view name, Sharing sharing,
               std::unique_ptr<Ring> shared, std::unique_ptr<Ring> exclusive,
               Descriptor bell);

  bool Wait(Instant deadline) override;
  void Notify() override;
  SourcePtr Open(Descriptor socket, Protocol protocol) override;
  bool StartFileCall(FileCall& call) override;
  void Enter() override;
  void Leave() override;

  // For sources, on any thread.

  // False when tasks run on other threads, where a direct call beats a hop.
  bool receives() const { return sharing_ != Sharing::kDedicated; }

  // Whether enough sockets are active for a batch of sends to pay.
  bool is_batching() const {
    return batching_.load(std::memory_order_relaxed);  // Only a hint.
  }

  // The next Wait will call source.Prepare.
  void AddDirty(UringSource& source);

  // Takes the ring if no Wait has it and this thread may submit.
  bool TryBorrow();
  void SubmitAndGiveBack();

  // For sources, while the ring is held.

  // Null if the submission queue is full. The operation keeps `source` alive.
  io_uring_sqe* NextEntry(UringSource& source, UringSource::Op op);
  bool PrepareCancel(UringSource& source, UringSource::Op op);
  bool CanReceive();
  BufferPool& pool() { return *pool_; }

 private:
  void Drain() override;

  io_uring_sqe* NextEntry(uint64_t token);
  template <typename T>
  void Enqueue(std::vector<T*> UringReactor::* queue, T& item);
  bool PrepareDirty(bool may_sleep);
  void PrepareFileCalls();

  void Sleep(Instant deadline);
  void Submit();
  unsigned Reap();
  void Complete(const io_uring_cqe& cqe);
  void CancelAll();

  const Sharing sharing_;
  const Descriptor bell_;
  std::atomic<bool> batching_ = false;

  // A source's lock comes after ring_mutex_, which guards this group.
  Mutex ring_mutex_;
  BufferPool::Ptr pool_;  // Made on first use, and outlives the rings.
  bool pool_refused_ = false;
  std::unique_ptr<Ring> shared_;
  std::unique_ptr<Ring> exclusive_;
  io_uring* ring_;
  uint64_t exclusive_owner_ = 0;
  size_t in_flight_ = 0;
  bool sends_prepared_ = false;
  bool bell_armed_ = false;
  uint64_t bell_count_ = 0;
  std::vector<UringSource*> preparing_;
  std::vector<FileCall*> preparing_calls_;
  WakeList wakes_;  // Also used after the unlock, by the thread in Wait alone.

  // Comes after a source's lock.
  Mutex dirty_mutex_;
  std::vector<UringSource*> dirty_ ABSL_GUARDED_BY(dirty_mutex_);
  std::vector<FileCall*> calls_ ABSL_GUARDED_BY(dirty_mutex_);
  bool asleep_ ABSL_GUARDED_BY(dirty_mutex_) = false;
};

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_URING_REACTOR_H_
