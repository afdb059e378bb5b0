#include "pollen/reactors/uring/source.h"

#include <liburing.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "pollen/reactors/uring/reactor.h"

namespace pollen::internal {
namespace {

// With this many buffers unread, receiving stops, and TCP pushes back.
constexpr uint16_t kReceiveQuota = 4;

// Above this, the copy dwarfs the system call that a batch would save.
constexpr size_t kMaxBatchedSend = size_t{32} << 10;

}  // namespace

UringSource::UringSource(UringReactor& home, Descriptor socket)
    : KernelSource(home, std::move(socket)) {
  // There a multishot poll stands in for edges, and does not say which kind.
  if (!home.receives()) DistrustShortReads();
}

UringReactor& UringSource::home_ring() const {
  return static_cast<UringReactor&>(*home());
}

bool UringSource::is_idle() const {
  return reading_.armed == Op::kNone && writing_.armed == Op::kNone &&
         send_state_ != SendState::kSubmitted;
}

void UringSource::MarkDirty() {
  if (home() != nullptr && !std::exchange(dirty_, true)) {
    home_ring().AddDirty(*this);
  }
}

IoResult UringSource::CountDirect(IoResult result) {
  if (result > 0) {
    direct_bytes_ = static_cast<uint16_t>(
        std::min<IoResult>(direct_bytes_ + result, UINT16_MAX));
  }
  return result;
}

BufferPool::Buffer& UringSource::PopReceived() {
  --received_count_;
  return *std::exchange(first_received_, first_received_->next);
}

IoResult UringSource::Read(std::span<char> buffer) {
  if (first_received_ == nullptr) {
    return CountDirect(KernelSource::Read(buffer));
  }
  size_t total = 0;
  while (first_received_ != nullptr && total < buffer.size()) {
    std::string_view& unread = first_received_->unread;
    const size_t copied = unread.copy(&buffer[total], buffer.size() - total);
    total += copied;
    unread.remove_prefix(copied);
    if (unread.empty()) PopReceived().Return();
  }
  return static_cast<IoResult>(total);
}

IoResult UringSource::ReadChunk(Chunk& chunk) {
  if (first_received_ == nullptr) {
    return CountDirect(KernelSource::ReadChunk(chunk));
  }
  BufferPool::Buffer& buffer = PopReceived();
  chunk = Chunk(buffer.unread, buffer);
  return static_cast<IoResult>(chunk.size());
}

// This and ShutdownWrite wait for a batched send, which must not be overtaken.
IoResult UringSource::Write(std::string_view bytes) {
  if (send_state_ != SendState::kNone) return kWouldBlock;
  const IoResult result = KernelSource::Write(bytes);
  congested_ = std::cmp_less(result, bytes.size());
  return result;
}

IoResult UringSource::ShutdownWrite() {
  if (send_state_ != SendState::kNone) return kWouldBlock;
  return KernelSource::ShutdownWrite();
}

IoResult UringSource::WriteBatched(std::string_view bytes, Waiter& waiter,
                                   const Context& cx) {
  if (!home_ring().is_batching() || !IsPolledAtHome(cx) || congested_ ||
      send_state_ != SendState::kNone || bytes.size() > kMaxBatchedSend) {
    return Write(bytes);
  }
  send_state_ = SendState::kQueued;
  sender_ = &waiter;
  send_bytes_ = bytes;
  MarkDirty();
  return kWouldBlock;
}

IoResult UringSource::Accept(NewSocket& accepted) {
  listening_ = true;
  return KernelSource::Accept(accepted);
}

IoResult UringSource::Watch(Direction direction) {
  Slot& slot = direction == Direction::kRead ? reading_ : writing_;
  if (slot.armed != Op::kNone || slot.wanted != Op::kNone) return kWouldBlock;
  if (direction == Direction::kWrite) {
    slot.wanted = Op::kPollWrite;
  } else {
    const size_t burst = std::exchange(direct_bytes_, 0);
    const bool small_messages = burst > 0 && burst < BufferPool::kBufferSize;
    slot.wanted =
        small_messages && home_ring().receives() ? Op::kReceive : Op::kPollRead;
  }
  MarkDirty();
  return kWouldBlock;
}

void UringSource::Abandon(Waiter& waiter) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  // Another thread is submitting it. The send cannot block, and that thread
  // reaps it before doing anything else.
  while (sender_ == &waiter && send_state_ == SendState::kSubmitted) {
    mutex().Unlock();
    std::this_thread::yield();
    mutex().Lock();
  }
  if (sender_ != &waiter) return;
  // It stays queued, empty, to wake the writers that are waiting behind it.
  sender_ = nullptr;
  send_bytes_ = {};
}

void UringSource::MoveTo(Reactor& sibling) {
  destination_ = &sibling;
  MarkDirty();
}

void UringSource::Detach() {
  destination_ = nullptr;
  if (!is_idle()) MarkDirty();
}

void UringSource::Close() {
  closed_ = true;
  destination_ = nullptr;
  while (first_received_ != nullptr) PopReceived().Return();
  if (is_idle() || home() == nullptr) return CloseDescriptor();

  // An armed operation keeps the socket open until it has been cancelled. A
  // listener's port must be free at once, whoever gets to cancel it and when.
  if (listening_) ::shutdown(fd(), SHUT_RD);
  MarkDirty();
  UringReactor& ring = home_ring();
  if (!ring.TryBorrow()) return;
  PrepareCancels(ring, /*leaving=*/true);
  ring.SubmitAndGiveBack();
  CloseDescriptor();
}

bool UringSource::Prepare(UringReactor& ring) {
  const MutexLock lock(mutex());
  const bool leaving = home() == nullptr || destination_ != nullptr;
  if (!PrepareCancels(ring, leaving)) return false;
  if (home() != nullptr && !PrepareSend(ring)) return false;
  if (!leaving && !(PrepareArm(ring, reading_) && PrepareArm(ring, writing_))) {
    return false;
  }
  dirty_ = false;
  // Only now: an earlier close could let a submission hit a reused number.
  if (closed_) CloseDescriptor();
  if (destination_ != nullptr && is_idle()) {
    Rehome(std::exchange(destination_, nullptr));
    MarkDirty();
  }
  return true;
}

bool UringSource::PrepareCancels(UringReactor& ring, bool leaving) {
  const auto cancel = [&](Slot& slot) {
    if (slot.armed == Op::kNone || slot.cancelled) return true;
    slot.cancelled = ring.PrepareCancel(*this, slot.armed);
    return slot.cancelled;
  };
  if (leaving) return cancel(reading_) && cancel(writing_);
  return received_count_ < kReceiveQuota || cancel(reading_);
}

bool UringSource::PrepareSend(UringReactor& ring) {
  if (send_state_ != SendState::kQueued) return true;
  io_uring_sqe* const sqe = ring.NextEntry(*this, Op::kSend);
  if (sqe == nullptr) return false;
  // MSG_DONTWAIT makes it finish inside the submitting call.
  io_uring_prep_send(sqe, fd(), send_bytes_.data(), send_bytes_.size(),
                     MSG_DONTWAIT | MSG_NOSIGNAL);
  send_state_ = SendState::kSubmitted;
  return true;
}

bool UringSource::PrepareArm(UringReactor& ring, Slot& slot) {
  if (slot.wanted == Op::kNone) return true;
  if (slot.wanted == Op::kReceive && !ring.CanReceive()) {
    slot.wanted = Op::kPollRead;
  }
  io_uring_sqe* const sqe = ring.NextEntry(*this, slot.wanted);
  if (sqe == nullptr) return false;
  slot.armed = std::exchange(slot.wanted, Op::kNone);
  if (slot.armed == Op::kReceive) {
    io_uring_prep_recv_multishot(sqe, fd(), nullptr, 0, 0);
    sqe->ioprio |= IORING_RECVSEND_POLL_FIRST;  // It is known to be empty.
    sqe->flags |= IOSQE_BUFFER_SELECT;
    sqe->buf_group = BufferPool::kGroup;
  } else if (slot.armed == Op::kPollWrite) {
    // The kernel always adds POLLRDHUP, so one-shot polls would spin on a full
    // socket whose peer has half-closed.
    io_uring_prep_poll_multishot(sqe, fd(), POLLOUT);
  } else if (ring.receives()) {
    io_uring_prep_poll_add(sqe, fd(), POLLIN);
  } else {
    io_uring_prep_poll_multishot(sqe, fd(), POLLIN);
  }
  return true;
}

void UringSource::Complete(UringReactor& ring, Op op, const io_uring_cqe& cqe,
                           WakeList& wakes) {
  const MutexLock lock(mutex());
  const bool last = (cqe.flags & IORING_CQE_F_MORE) == 0;
  if (op == Op::kSend) {
    CompleteSend(cqe.res, wakes);
  } else {
    const bool writing = op == Op::kPollWrite;
    if (op == Op::kReceive) CompleteReceive(ring, cqe, wakes);
    if (last) (writing ? writing_ : reading_) = Slot();
    if (last || op != Op::kReceive) {
      MarkReady(writing ? Direction::kWrite : Direction::kRead, wakes);
    }
  }
  if (!last || !is_idle()) return;
  if (closed_) CloseDescriptor();
  if (destination_ != nullptr) MarkDirty();
}

void UringSource::CompleteReceive(UringReactor& ring, const io_uring_cqe& cqe,
                                  WakeList& wakes) {
  if (cqe.res == -ENOBUFS) ring.pool().Grow();
  if (cqe.res < 0) Settle(cqe.res);
  if ((cqe.flags & IORING_CQE_F_BUFFER) == 0) return;

  BufferPool::Buffer& buffer = ring.pool().Take(
      cqe.flags >> IORING_CQE_BUFFER_SHIFT, std::max(cqe.res, 0));
  if (closed_ || buffer.unread.empty()) return buffer.Return();
  (first_received_ == nullptr ? first_received_ : last_received_->next) =
      &buffer;
  last_received_ = &buffer;
  if (++received_count_ >= kReceiveQuota) MarkDirty();
  WakeWaiters(Direction::kRead, wakes);
}

void UringSource::CompleteSend(int result, WakeList& wakes) {
  send_state_ = SendState::kNone;
  // The rest goes by direct calls, which find out for themselves when to wait.
  congested_ = std::cmp_less(result, send_bytes_.size());
  const bool retry = result == kWouldBlock || result == -EINTR;
  const auto settled = static_cast<int32_t>(retry ? 0 : Settle(result));
  if (sender_ != nullptr) {
    std::exchange(sender_, nullptr)->set_deferred_result(settled);
  }
  WakeWaiters(Direction::kWrite, wakes);
}

}  // namespace pollen::internal
