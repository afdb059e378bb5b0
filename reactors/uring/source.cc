#include "pollen/reactors/uring/source.h"

#include <liburing.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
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

UringSource::UringSource(UringReactor& home, Descriptor socket,
                         Protocol protocol)
    : KernelSource(home, std::move(socket), protocol), protocol_(protocol) {
  // There a multishot poll stands in for edges, and does not say which kind.
  if (!home.receives()) DistrustShortReads();
}

UringReactor& UringSource::home_ring() const {
  return static_cast<UringReactor&>(*home());
}

bool UringSource::is_idle() const {
  return reading_.armed == Op::kNone && writing_.armed == Op::kNone &&
         hang_up_.armed == Op::kNone && send_state_ != SendState::kSubmitted;
}

bool UringSource::MustStopReceiving() const {
  return reading_.armed == Op::kReceive &&
         (received_count_ >= kReceiveQuota || hang_up_.armed == Op::kNone);
}

void UringSource::MarkDirty() {
  if (home() != nullptr && !std::exchange(dirty_, true)) {
    home_ring().AddDirty(*this);
  }
}

IoResult UringSource::AfterDirectRead(IoResult result) {
  // The send may have taken the error that ended the stream.
  if (result == 0 && send_state_ == SendState::kSubmitted) return kWouldBlock;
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
    return AfterDirectRead(KernelSource::Read(buffer));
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
    return AfterDirectRead(KernelSource::ReadChunk(chunk));
  }
  BufferPool::Buffer& buffer = PopReceived();
  chunk = Chunk(buffer.unread, buffer);
  return static_cast<IoResult>(chunk.size());
}

// These three wait for a batched send, which must not be overtaken.
IoResult UringSource::Write(std::string_view bytes) {
  if (send_state_ != SendState::kNone) return kWouldBlock;
  const IoResult result = KernelSource::Write(bytes);
  congested_ = std::cmp_less(result, bytes.size());
  return result;
}

IoResult UringSource::WriteVectored(std::span<const std::string_view> pieces) {
  if (send_state_ != SendState::kNone) return kWouldBlock;
  return KernelSource::WriteVectored(pieces);
}

IoResult UringSource::ShutdownWrite() {
  if (send_state_ != SendState::kNone) return kWouldBlock;
  return KernelSource::ShutdownWrite();
}

IoResult UringSource::WriteBatched(std::string_view bytes, Waiter& waiter,
                                   const Context& cx) {
  // Batches would keep a source that is to move from ever being idle.
  if (destination_ != nullptr || !home_ring().is_batching() ||
      !IsPolledAtHome(cx) || congested_ || send_state_ != SendState::kNone ||
      bytes.size() > kMaxBatchedSend) {
    return Write(bytes);
  }
  send_state_ = SendState::kQueued;
  sender_ = &waiter;
  send_bytes_ = bytes;
  MarkDirty();
  return kWouldBlock;
}

IoResult UringSource::Surrender(Descriptor& socket, std::string& unread) {
  surrendering_ = true;
  destination_ = nullptr;
  if (!is_idle() || send_state_ != SendState::kNone) {
    MarkDirty();
    return kWouldBlock;
  }
  while (first_received_ != nullptr) {
    unread += first_received_->unread;
    PopReceived().Return();
  }
  return KernelSource::Surrender(socket, unread);
}

IoResult UringSource::Watch(Direction direction) {
  Slot& slot = direction == Direction::kRead ? reading_ : writing_;
  if (slot.armed != Op::kNone || slot.wanted != Op::kNone) return kWouldBlock;
  if (direction == Direction::kWrite) {
    slot.wanted = Op::kPollWrite;
  } else {
    const size_t burst = std::exchange(direct_bytes_, 0);
    const bool small_messages = burst > 0 && burst < BufferPool::kBufferSize;
    // Close could not tell a Unix socket's peer of bytes that were left unread.
    const bool ahead = protocol_ == Protocol::kTcp && home_ring().receives();
    slot.wanted = small_messages && ahead ? Op::kReceive : Op::kPollRead;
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
  if (first_received_ != nullptr) {
    // The kernel resets a connection that is closed with bytes unread.
    const linger reset{.l_onoff = 1, .l_linger = 0};
    ::setsockopt(fd(), SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
  }
  while (first_received_ != nullptr) PopReceived().Return();
  if (is_idle() || home() == nullptr) return CloseDescriptor();

  // An armed operation keeps the socket open until it has been cancelled. Only
  // a TCP listener that no other process shares can be stopped before then.
  if (holds_address() && protocol_ == Protocol::kTcp) {
    ::shutdown(fd(), SHUT_RD);
  } else {
    lingering_ = true;
    BeginLingering();
  }
  MarkDirty();
  UringReactor& ring = home_ring();
  if (!ring.TryBorrow()) return;
  PrepareCancels(ring, /*leaving=*/true);
  ring.SubmitAndGiveBack();
  CloseDescriptor();
}

bool UringSource::Prepare(UringReactor& ring) {
  const MutexLock lock(mutex());
  const bool leaving =
      home() == nullptr || destination_ != nullptr || surrendering_;
  if (!PrepareCancels(ring, leaving)) return false;
  if (home() != nullptr && !PrepareSend(ring)) return false;
  if (!leaving && !PrepareArms(ring)) return false;
  dirty_ = false;
  // Only now: an earlier close could let a submission hit a reused number.
  if (closed_) CloseDescriptor();
  if (destination_ != nullptr && is_idle()) {
    Rehome(std::exchange(destination_, nullptr));
    MarkDirty();
  }
  return true;
}

bool UringSource::PrepareToDisarm(UringReactor& ring) {
  const MutexLock lock(mutex());
  return PrepareCancels(ring, /*leaving=*/true);
}

bool UringSource::PrepareCancels(UringReactor& ring, bool leaving) {
  const auto cancel = [&](Slot& slot) {
    if (slot.armed == Op::kNone || slot.cancelled) return true;
    slot.cancelled = ring.PrepareCancel(*this, slot.armed);
    return slot.cancelled;
  };
  if (leaving) return cancel(reading_) && cancel(writing_) && cancel(hang_up_);
  return !MustStopReceiving() || cancel(reading_);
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

bool UringSource::PrepareArms(UringReactor& ring) {
  if (reading_.wanted == Op::kReceive) {
    if (!ring.CanReceive()) {
      reading_.wanted = Op::kPollRead;
    } else if (hang_up_.armed == Op::kNone) {
      hang_up_.wanted = Op::kPollHangUp;
    }
  }
  return PrepareArm(ring, hang_up_) && PrepareArm(ring, reading_) &&
         PrepareArm(ring, writing_);
}

bool UringSource::PrepareArm(UringReactor& ring, Slot& slot) {
  if (slot.wanted == Op::kNone) return true;
  io_uring_sqe* const sqe = ring.NextEntry(*this, slot.wanted);
  if (sqe == nullptr) return false;
  slot.armed = std::exchange(slot.wanted, Op::kNone);
  if (slot.armed == Op::kReceive) {
    io_uring_prep_recv_multishot(sqe, fd(), nullptr, 0, 0);
    sqe->ioprio |= IORING_RECVSEND_POLL_FIRST;  // It is known to be empty.
    sqe->flags |= IOSQE_BUFFER_SELECT;
    sqe->buf_group = BufferPool::kGroup;
  } else if (slot.armed == Op::kPollHangUp) {
    io_uring_prep_poll_add(sqe, fd(), POLLRDHUP);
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
  } else if (op == Op::kPollHangUp) {
    hang_up_ = Slot();
  } else {
    const bool writing = op == Op::kPollWrite;
    if (op == Op::kReceive) CompleteReceive(ring, cqe, wakes);
    if (last) (writing ? writing_ : reading_) = Slot();
    if (last || op != Op::kReceive) {
      MarkReady(writing ? Direction::kWrite : Direction::kRead, wakes);
    }
  }
  if (MustStopReceiving()) MarkDirty();
  if (!last || !is_idle()) return;
  if (closed_) CloseDescriptor();
  if (std::exchange(lingering_, false)) EndLingering();
  if (surrendering_) WakeWaiters(Direction::kWrite, wakes);
  if (destination_ != nullptr) MarkDirty();
}

void UringSource::CompleteReceive(UringReactor& ring, const io_uring_cqe& cqe,
                                  WakeList& wakes) {
  // More buffers would only be more for a flood to hold.
  if (cqe.res == -ENOBUFS && received_count_ < kReceiveQuota) {
    ring.pool().Grow();
  }
  if (cqe.res < 0) Settle(cqe.res);
  if ((cqe.flags & IORING_CQE_F_BUFFER) == 0) return;

  BufferPool::Buffer& buffer = ring.pool().Take(
      cqe.flags >> IORING_CQE_BUFFER_SHIFT, std::max(cqe.res, 0));
  if (closed_ || buffer.unread.empty()) return buffer.Return();
  (first_received_ == nullptr ? first_received_ : last_received_->next) =
      &buffer;
  last_received_ = &buffer;
  ++received_count_;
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
  // A reader that is waiting although ready has been held back for this send.
  if (is_ready(Direction::kRead)) WakeWaiters(Direction::kRead, wakes);
  WakeWaiters(Direction::kWrite, wakes);
}

}  // namespace pollen::internal
