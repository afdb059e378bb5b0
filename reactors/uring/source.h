// A socket under io_uring.
//
// Tasks never touch the ring. They record what they want here and mark the
// source dirty; the thread in Wait turns that into submissions (Prepare) and
// reports back (Complete). So an operation that is dropped early has nothing to
// cancel, and what the kernel delivers belongs to the socket, not to a future.
//
// Small messages arrive by multishot receive and queue here, up to a quota.
// Everything else is a poll followed by a direct system call: accepts, large
// reads, a first read, and any read while the pool is empty. Whenever an
// operation ends, for whatever reason, the source counts as ready and a direct
// call finds out what is true.

#ifndef POLLEN_REACTORS_URING_SOURCE_H_
#define POLLEN_REACTORS_URING_SOURCE_H_

#include <liburing.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "pollen/reactors/internal/kernel_source.h"
#include "pollen/reactors/uring/buffer_pool.h"

namespace pollen::internal {

class UringReactor;

class UringSource final : public KernelSource {
 public:
  // Fits in the low bits of a source's address.
  enum class Op : uint8_t {
    kNone,
    kReceive,
    kPollRead,
    kPollWrite,
    kPollHangUp,
    kSend
  };

  UringSource(UringReactor& home, Descriptor socket, Protocol protocol);

  // Returns false if the submission queue filled up first.
  bool Prepare(UringReactor& ring);

  // The same, but only cancels whatever is armed.
  bool PrepareToDisarm(UringReactor& ring);

  void Complete(UringReactor& ring, Op op, const io_uring_cqe& cqe,
                WakeList& wakes);

 private:
  enum class SendState : uint8_t { kNone, kQueued, kSubmitted };

  // The life of one kind of operation.
  struct Slot {
    Op wanted = Op::kNone;
    Op armed = Op::kNone;
    bool cancelled = false;
  };

  IoResult Read(std::span<char> buffer) override;
  IoResult ReadChunk(Chunk& chunk) override;
  IoResult Write(std::string_view bytes) override;
  IoResult WriteBatched(std::string_view bytes, Waiter& waiter,
                        const Context& cx) override;
  IoResult WriteVectored(std::span<const std::string_view> pieces) override;
  IoResult ShutdownWrite() override;

  IoResult Surrender(Descriptor& socket, std::string& unread) override;
  IoResult Watch(Direction direction) override;
  void Abandon(Waiter& waiter) override;
  void MoveTo(Reactor& sibling) override;
  void Close() override;
  void Detach() override;

  UringReactor& home_ring() const;
  bool is_idle() const;
  bool MustStopReceiving() const;
  void MarkDirty();
  IoResult AfterDirectRead(IoResult result);
  BufferPool::Buffer& PopReceived();

  bool PrepareCancels(UringReactor& ring, bool leaving);
  bool PrepareSend(UringReactor& ring);
  bool PrepareArms(UringReactor& ring);
  bool PrepareArm(UringReactor& ring, Slot& slot);
  void CompleteReceive(UringReactor& ring, const io_uring_cqe& cqe,
                       WakeList& wakes);
  void CompleteSend(int result, WakeList& wakes);

  const Protocol protocol_;

  // All guarded by mutex().
  Slot reading_;
  Slot writing_;
  // A multishot receive misses a reset that comes with data, so it stays armed
  // only for as long as this does.
  Slot hang_up_;
  SendState send_state_ = SendState::kNone;
  bool congested_ = false;  // The last write did not fit.
  bool dirty_ = false;
  bool closed_ = false;
  bool lingering_ = false;  // Closed, and pinned by an armed operation.
  bool surrendering_ = false;
  uint16_t received_count_ = 0;
  uint16_t direct_bytes_ = 0;  // Read by direct calls since the last wait.
  BufferPool::Buffer* first_received_ = nullptr;
  BufferPool::Buffer* last_received_ = nullptr;
  Waiter* sender_ = nullptr;
  std::string_view send_bytes_;
  Reactor* destination_ = nullptr;  // Where to move once idle.
};

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_URING_SOURCE_H_
