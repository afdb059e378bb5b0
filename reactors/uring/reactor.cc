#include "pollen/reactors/uring/reactor.h"

#include <fcntl.h>
#include <liburing.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "pollen/future/internal/misuse.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::internal {
namespace {

// A token is a source's address plus an Op, a FileCall's plus kFileOp, or one
// of these.
constexpr uint64_t kCancelToken = 0;
constexpr uint64_t kBellToken = 1;
constexpr uint64_t kOpMask = 7;
constexpr uint64_t kFileOp = kOpMask;
static_assert(alignof(FileCall) > kOpMask);
static_assert(static_cast<uint64_t>(UringSource::Op::kSend) < kFileOp);

// A batch costs one more system call and one more poll of each task.
constexpr unsigned kMinCompletionsToBatch = 4;

uint64_t TokenFor(UringSource& source, UringSource::Op op) {
  return reinterpret_cast<uintptr_t>(&source) | static_cast<uint64_t>(op);
}

// Unlike a std::thread::id, never reused.
uint64_t ThisThread() {
  static std::atomic<uint64_t> last = 0;
  // Relaxed: the numbers need only differ.
  thread_local const uint64_t kNumber =
      last.fetch_add(1, std::memory_order_relaxed) + 1;
  return kNumber;
}

// Passes over the errors after which the call can simply be made again.
void CheckRingCall(int result) {
  switch (-std::min(result, 0)) {
    case 0:
    case EAGAIN:
    case EBUSY:
    case EINTR:
    case ENOMEM:
    case ETIME:
      return;
    default:
      Misuse(std::string(ErrnoStatus(-result,
                                     "io_uring stopped working. Was its "
                                     "descriptor closed, or the process forked")
                             .message())
                 .c_str());
  }
}

void PrepareFileCall(io_uring_sqe* sqe, const FileCall& call) {
  using enum FileCall::Kind;
  if (call.kind == kOpen) {
    io_uring_prep_openat(sqe, AT_FDCWD, call.data, call.flags, call.mode);
  } else if (call.kind == kRead) {
    io_uring_prep_read(sqe, call.fd, call.data, call.size, call.offset);
  } else if (call.kind == kWrite) {
    io_uring_prep_write(sqe, call.fd, call.data, call.size, call.offset);
  } else {
    io_uring_prep_fsync(sqe, call.fd,
                        call.kind == kSyncData ? IORING_FSYNC_DATASYNC : 0);
  }
}

// A call that was cancelled as it ran gives EINTR, one whose submitter has
// exited may give EFAULT, and one on a non-blocking descriptor EAGAIN.
void CompleteFileCall(FileCall& call, int result, WakeList& wakes) {
  const bool undone =
      result == -EINTR || result == -EFAULT || result == -EAGAIN;
  call.result = undone ? -ECANCELED : result;
  wakes.Add(std::move(call.done));
}

}  // namespace

UringReactor::UringReactor(std::string_view name, Sharing sharing,
                           std::unique_ptr<Ring> shared,
                           std::unique_ptr<Ring> exclusive, Descriptor bell)
    : Reactor(name),
      sharing_(sharing),
      bell_(std::move(bell)),
      shared_(std::move(shared)),
      exclusive_(std::move(exclusive)),
      ring_(exclusive_ != nullptr ? exclusive_->get() : shared_->get()) {}

SourcePtr UringReactor::Open(Descriptor socket, Protocol protocol) {
  return SourcePtr(new UringSource(*this, std::move(socket), protocol));
}

void UringReactor::Notify() { ::eventfd_write(bell_.get(), 1); }

bool UringReactor::Wait(Instant deadline) {
  {
    const MutexLock lock(ring_mutex_);
    if (pool_ != nullptr) pool_->Refill();
    const bool may_sleep = deadline != Instant::Min();
    if (PrepareDirty(may_sleep)) {
      Sleep(deadline);
    } else if (in_flight_ > 0 && (IO_URING_READ_ONCE(*ring_->sq.kflags) &
                                  IORING_SQ_TASKRUN) != 0) {
      CheckRingCall(io_uring_submit_and_get_events(ring_));
    }
    if (may_sleep) {
      const MutexLock dirty_lock(dirty_mutex_);
      asleep_ = false;
    }
    Submit();
    Reap();
  }
  return wakes_.WakeAll();
}

// Returns whether to sleep.
bool UringReactor::PrepareDirty(bool may_sleep) {
  // Armed only by a thread that is about to sleep, because the arming thread is
  // the one that the kernel asks to complete it.
  if (may_sleep && !bell_armed_) {
    Submit();
    io_uring_prep_read(NextEntry(kBellToken), bell_.get(), &bell_count_,
                       sizeof(bell_count_), 0);
    bell_armed_ = true;
  }
  {
    const MutexLock lock(dirty_mutex_);
    preparing_.swap(dirty_);
    if (!calls_.empty()) preparing_calls_.swap(calls_);
    asleep_ = may_sleep;
  }
  if (!preparing_calls_.empty()) PrepareFileCalls();
  sends_prepared_ = false;
  for (UringSource* source : preparing_) {
    while (!source->Prepare(*this)) Submit();
    source->Release();
  }
  preparing_.clear();
  // Sends complete at once, and a thread may be waiting to hear that they have.
  return may_sleep && bell_armed_ && !sends_prepared_;
}

void UringReactor::PrepareFileCalls() {
  for (FileCall* call : preparing_calls_) {
    if (io_uring_sq_space_left(ring_) == 0) Submit();
    PrepareFileCall(NextEntry(reinterpret_cast<uintptr_t>(call) | kFileOp),
                    *call);
  }
  preparing_calls_.clear();
}

void UringReactor::Sleep(Instant deadline) {
  if (deadline == Instant::Max()) {
    return CheckRingCall(io_uring_submit_and_wait(ring_, 1));
  }
  const int64_t left =
      std::max<int64_t>(deadline.nanoseconds() - Now().nanoseconds(), 0);
  __kernel_timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
  io_uring_cqe* first = nullptr;
  CheckRingCall(
      io_uring_submit_and_wait_timeout(ring_, &first, 1, &timeout, nullptr));
}

// Leaves the submission queue empty.
void UringReactor::Submit() {
  while (io_uring_sq_ready(ring_) > 0) {
    const int result = io_uring_submit(ring_);
    CheckRingCall(result);
    if (result > 0) continue;
    Reap();    // The kernel is short of room.
    Notify();  // What that reaped, the bell included, must still end a sleep.
    std::this_thread::yield();
  }
}

unsigned UringReactor::Reap() {
  unsigned total = 0;
  while (true) {
    unsigned head = 0;
    unsigned count = 0;
    io_uring_cqe* cqe = nullptr;
    io_uring_for_each_cqe(ring_, head, cqe) {
      Complete(*cqe);
      ++count;
    }
    io_uring_cq_advance(ring_, count);
    total += count;
    if (!io_uring_cq_has_overflow(ring_)) break;
    CheckRingCall(io_uring_get_events(ring_));
  }
  if (total == 0) return 0;
  batching_.store(receives() && total >= kMinCompletionsToBatch,
                  std::memory_order_relaxed);  // Only a hint.
  return total;
}

void UringReactor::Complete(const io_uring_cqe& cqe) {
  const bool last = (cqe.flags & IORING_CQE_F_MORE) == 0;
  if (last) --in_flight_;
  if (cqe.user_data == kBellToken) bell_armed_ = false;
  if (cqe.user_data <= kBellToken) return;
  if ((cqe.user_data & kOpMask) == kFileOp) {
    return CompleteFileCall(
        *reinterpret_cast<FileCall*>(cqe.user_data & ~kOpMask), cqe.res,
        wakes_);
  }
  auto* const source = reinterpret_cast<UringSource*>(cqe.user_data & ~kOpMask);
  source->Complete(*this, static_cast<UringSource::Op>(cqe.user_data & kOpMask),
                   cqe, wakes_);
  if (last) source->Release();
}

io_uring_sqe* UringReactor::NextEntry(uint64_t token) {
  io_uring_sqe* const sqe = io_uring_get_sqe(ring_);
  if (sqe == nullptr) return nullptr;
  io_uring_sqe_set_data64(sqe, token);
  ++in_flight_;
  return sqe;
}

io_uring_sqe* UringReactor::NextEntry(UringSource& source, UringSource::Op op) {
  io_uring_sqe* const sqe = NextEntry(TokenFor(source, op));
  if (sqe == nullptr) return nullptr;
  source.Retain();
  sends_prepared_ |= op == UringSource::Op::kSend;
  return sqe;
}

bool UringReactor::PrepareCancel(UringSource& source, UringSource::Op op) {
  io_uring_sqe* const sqe = NextEntry(kCancelToken);
  if (sqe != nullptr) io_uring_prep_cancel64(sqe, TokenFor(source, op), 0);
  return sqe != nullptr;
}

bool UringReactor::CanReceive() {
  if (pool_ == nullptr && !pool_refused_) {
    pool_ = BufferPool::Create(ring_);
    pool_refused_ = pool_ == nullptr;
  }
  return pool_ != nullptr && pool_->has_offer();
}

template <typename T>
void UringReactor::Enqueue(std::vector<T*> UringReactor::* queue, T& item) {
  bool asleep = false;
  {
    const MutexLock lock(dirty_mutex_);
    (this->*queue).push_back(&item);
    asleep = std::exchange(asleep_, false);
  }
  if (asleep) Notify();
}

void UringReactor::AddDirty(UringSource& source) {
  source.Retain();
  Enqueue(&UringReactor::dirty_, source);
}

bool UringReactor::StartFileCall(FileCall& call) {
  using enum FileCall::Kind;
  // Linux 6.1 cannot truncate, and a close must not be made twice.
  if (call.kind == kSize || call.kind == kTruncate || call.kind == kClose) {
    return false;
  }
  Enqueue(&UringReactor::calls_, call);
  return true;
}

bool UringReactor::TryBorrow() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  if (!ring_mutex_.TryLock()) return false;
  if (exclusive_ == nullptr || exclusive_owner_ == ThisThread()) return true;
  ring_mutex_.Unlock();
  return false;
}

void UringReactor::SubmitAndGiveBack() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  // No reaping: the caller holds a source's lock. Only cancels are queued, and
  // if the kernel leaves any, the next Wait can submit them just as well.
  CheckRingCall(io_uring_submit_and_get_events(ring_));
  ring_mutex_.Unlock();
}

void UringReactor::Enter() {
  const MutexLock lock(ring_mutex_);
  if (exclusive_ == nullptr || exclusive_owner_ == ThisThread()) return;
  if (exclusive_owner_ == 0 && io_uring_enable_rings(ring_) == 0) {
    exclusive_owner_ = ThisThread();
  } else {
    ring_ = shared_->get();
    exclusive_ = nullptr;
    pool_ = nullptr;
  }
}

void UringReactor::Leave() {
  if (sharing_ != Sharing::kExclusive) return;
  Wait(Instant::Min());  // Closes and sends must not wait for the next Enter.
  {
    const MutexLock lock(ring_mutex_);
    if (in_flight_ > (bell_armed_ ? 1 : 0)) {
      for (Source* source : RetainSources()) {
        while (!static_cast<UringSource*>(source)->PrepareToDisarm(*this)) {
          Submit();
        }
        source->Release();
      }
    }
    CancelAll();
  }
  wakes_.WakeAll();
}

void UringReactor::Drain() {
  Wait(Instant::Min());  // Cancels for the sources, which are all dirty.
  {
    const MutexLock lock(ring_mutex_);
    CancelAll();
  }
  wakes_.WakeAll();
}

// The kernel takes quadratic time to cancel "any", so callers first cancel by
// token, and this reaps those before it asks for the rest.
void UringReactor::CancelAll() {
  Submit();
  while (in_flight_ > 1) {
    CheckRingCall(io_uring_get_events(ring_));
    if (Reap() == 0) break;
  }
  if (in_flight_ == 0) return;
  io_uring_prep_cancel64(NextEntry(kCancelToken), 0, IORING_ASYNC_CANCEL_ANY);
  while (in_flight_ > 0) {
    Sleep(Instant::Max());
    Reap();
  }
}

}  // namespace pollen::internal
