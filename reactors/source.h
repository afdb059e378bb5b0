// Source: one socket, as a reactor serves it.
//
// The interface is by operation rather than by readiness, so that a reactor may
// answer from a system call, from completions it has queued, or from a network
// that it simulates. This class holds what all of them share: locking, waiters,
// fairness and the end of the runtime. A subclass supplies the attempts.
//
// Threads: any thread may call any public method, several at once.
// Lifetime: a SourcePtr owns it, and must outlive its waiters. The reactor may
// keep the memory a little longer, and may end first.

#ifndef POLLEN_REACTORS_SOURCE_H_
#define POLLEN_REACTORS_SOURCE_H_

#include <sys/socket.h>
#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/wake_list.h"  // IWYU pragma: export
#include "pollen/reactors/chunk.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/instant.h"

namespace pollen {

class Reactor;
class Source;

// A count, or an errno negated.
using IoResult = ssize_t;
inline constexpr IoResult kWouldBlock = -EAGAIN;
inline constexpr IoResult kRuntimeEnded = -100'000;  // No errno is as large.

enum class Direction : uint8_t { kRead, kWrite };
enum class Interest : uint8_t { kRead, kWrite, kReadWrite };

constexpr bool Includes(Interest interest, Direction direction) {
  return interest !=
         (direction == Direction::kRead ? Interest::kWrite : Interest::kRead);
}

// kTcp is a TCP stream, on which a short read proves that nothing is left, or a
// TCP listener that no other process shares.
enum class Protocol : uint8_t { kTcp, kOther };

struct SourceCloser {
  void operator()(Source* source) const;
};
using SourcePtr = std::unique_ptr<Source, SourceCloser>;

struct RawAddress {
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  const sockaddr* get() const {
    return reinterpret_cast<const sockaddr*>(&storage);
  }

  sockaddr_storage storage{};
  socklen_t size = sizeof(storage);
};

// A new socket. A kernel's is a descriptor, which joins whichever reactor first
// polls it. A simulated one is a source from the start.
struct NewSocket {
  Descriptor descriptor;
  SourcePtr source;
  RawAddress address;  // A listener's own; an accepted connection's peer.
};

// What comes with a datagram.
struct Envelope {
  RawAddress sender;
  bool truncated = false;
};

class Source : public internal::ListNode {
 public:
  // One operation's place in line; it lives in that operation's future.
  // Dropping it withdraws the operation, and the source then holds no pointer
  // into the caller's memory.
  class Waiter : public internal::ListNode {
   public:
    Waiter() = default;
    Waiter(Waiter&& other) noexcept;
    ~Waiter() {
      if (source_ != nullptr) source_->Withdraw(*this);
    }

    // For a source that finishes this waiter's write between two polls.
    void set_deferred_result(int32_t result) { deferred_result_ = result; }

   private:
    friend class Source;

    static constexpr int32_t kNoResult = INT32_MIN;

    Source* source_ = nullptr;  // Set from Pending until Ready.
    Waker waker_;
    int32_t deferred_result_ = kNoResult;
    Interest interest_ = Interest::kRead;
  };

  // A system call is far dearer than the awaits that cost one unit.
  static constexpr int kBudgetPerOperation = 2;

  // Each takes effect only in the call that returns Ready, except
  // PollWriteBatched: it may send between polls, and must be given the same
  // bytes until it is ready. A read of zero is the end of the stream.
  [[gnu::always_inline]] Poll<IoResult> PollRead(Context& cx, Waiter& waiter,
                                                 std::span<char> buffer) {
    return PollAttempt(cx, waiter, Interest::kRead,
                       [&] { return buffer.empty() ? 0 : Read(buffer); });
  }
  [[gnu::always_inline]] Poll<IoResult> PollReadChunk(Context& cx,
                                                      Waiter& waiter,
                                                      Chunk& chunk) {
    return PollAttempt(cx, waiter, Interest::kRead,
                       [&] { return ReadChunk(chunk); });
  }
  [[gnu::always_inline]] Poll<IoResult> PollWrite(Context& cx, Waiter& waiter,
                                                  std::string_view bytes) {
    return PollAttempt(cx, waiter, Interest::kWrite,
                       [&] { return bytes.empty() ? 0 : Write(bytes); });
  }
  [[gnu::always_inline]] Poll<IoResult> PollWriteBatched(
      Context& cx, Waiter& waiter, std::string_view bytes) {
    return PollAttempt(cx, waiter, Interest::kWrite, [&] {
      return bytes.empty() ? 0 : WriteBatched(bytes, waiter, cx);
    });
  }
  Poll<IoResult> PollWriteVectored(Context& cx, Waiter& waiter,
                                   std::span<const std::string_view> pieces) {
    return PollAttempt(cx, waiter, Interest::kWrite,
                       [&] { return WriteVectored(pieces); });
  }
  Poll<IoResult> PollShutdown(Context& cx, Waiter& waiter) {
    return PollAttempt(cx, waiter, Interest::kWrite,
                       [&] { return ShutdownWrite(); });
  }
  Poll<IoResult> PollAccept(Context& cx, Waiter& waiter, NewSocket& accepted) {
    return PollAttempt(cx, waiter, Interest::kRead,
                       [&] { return Accept(accepted); });
  }
  Poll<IoResult> PollConnect(Context& cx, Waiter& waiter) {
    return PollAttempt(cx, waiter, Interest::kWrite,
                       [&] { return FinishConnect(); });
  }

  // Datagrams. Here zero is an empty one, and an error concerns only its call.
  // A null `to` stands for the peer.
  [[gnu::always_inline]] Poll<IoResult> PollReceiveFrom(Context& cx,
                                                        Waiter& waiter,
                                                        std::span<char> buffer,
                                                        Envelope& envelope) {
    return PollAttempt(cx, waiter, Interest::kRead,
                       [&] { return ReceiveFrom(buffer, envelope); });
  }
  [[gnu::always_inline]] Poll<IoResult> PollSendTo(Context& cx, Waiter& waiter,
                                                   std::string_view bytes,
                                                   const RawAddress* to) {
    return PollAttempt(cx, waiter, Interest::kWrite,
                       [&] { return SendTo(bytes, to); });
  }
  Poll<IoResult> PollSetPeer(Context& cx, Waiter& waiter,
                             const RawAddress& peer) {
    return PollAttempt(cx, waiter, Interest::kWrite,
                       [&] { return SetPeer(peer); });
  }

  // Gives up the descriptor, with the bytes that the reactor has taken from it
  // and nobody has read. From the first call on, no other may be made.
  Poll<IoResult> PollSurrender(Context& cx, Waiter& waiter, Descriptor& socket,
                               std::string& unread) {
    return PollAttempt(cx, waiter, Interest::kWrite,
                       [&] { return Surrender(socket, unread); });
  }

  // Bare readiness, for a caller that makes its own system calls. Gives zero
  // once `is_ready` returns true, or why the source cannot wait. `is_ready`
  // runs under the source's lock, so no event can slip in behind it.
  Poll<IoResult> PollReadiness(Context& cx, Waiter& waiter, Interest interest,
                               absl::FunctionRef<bool()> is_ready);

  // References for the reactor's own use. They keep the memory, not the socket.
  void Retain();
  void Release();

 protected:
  explicit Source(Reactor& home);
  virtual ~Source() = default;

  // The attempts. Each runs under mutex(), never blocks, and returns
  // kWouldBlock only if WakeWaiters will follow.
  virtual IoResult Read(std::span<char> buffer) = 0;
  virtual IoResult ReadChunk(Chunk& chunk) = 0;
  virtual IoResult Write(std::string_view bytes) = 0;
  virtual IoResult WriteVectored(std::span<const std::string_view> pieces) = 0;
  virtual IoResult ShutdownWrite() = 0;
  virtual IoResult Accept(NewSocket& accepted) = 0;
  virtual IoResult FinishConnect() = 0;
  virtual IoResult ReceiveFrom(std::span<char> buffer, Envelope& envelope) = 0;
  virtual IoResult SendTo(std::string_view bytes, const RawAddress* to) = 0;
  virtual IoResult SetPeer(const RawAddress& peer) = 0;
  virtual IoResult Surrender(Descriptor& socket, std::string& unread) = 0;

  // Like Write, but may instead keep `bytes`, send them together with other
  // sockets', and give `waiter` the count as its deferred result.
  virtual IoResult WriteBatched(std::string_view bytes, Waiter& waiter,
                                const Context& cx);

  // The rest also run under mutex().

  // Arranges a WakeWaiters for when `direction` next becomes ready; the first
  // call also counts what is ready already. Returns kWouldBlock, or why not.
  virtual IoResult Watch(Direction /*direction*/) { return -ENOTSUP; }

  // `waiter` is being dropped: let go of any bytes kept for it.
  virtual void Abandon(Waiter& /*waiter*/) {}

  // The reader now runs beside `sibling`, another reactor of the same runtime.
  // A source that can follow it calls Rehome, now or later.
  virtual void MoveTo(Reactor& /*sibling*/) {}

  // The owner has dropped the socket. home() is null if the runtime has ended.
  virtual void Close() = 0;

  // The runtime is ending; home() is valid for the last time.
  virtual void Detach() = 0;

  internal::Mutex& mutex() { return mutex_; }
  Reactor* home() const { return home_; }
  bool IsPolledAtHome(const Context& cx) const;
  void Rehome(Reactor* sibling);

  bool HasWaiter(Direction direction) const;
  void WakeWaiters(Direction direction, WakeList& wakes);

 private:
  friend class Reactor;
  friend struct SourceCloser;

  // Inline because a system call empties the processor's return predictor, so
  // each frame above one costs about 20 ns.
  template <typename Attempt>
  [[gnu::always_inline]] Poll<IoResult> PollAttempt(Context& cx, Waiter& waiter,
                                                    Interest interest,
                                                    Attempt attempt) {
    if (cx.ShouldYield()) return Pending();
    const internal::MutexLock lock(mutex_);
    IoResult result = std::exchange(waiter.deferred_result_, Waiter::kNoResult);
    if (result == Waiter::kNoResult) {
      result = home_ == nullptr ? kRuntimeEnded : attempt();
    }
    if (result == kWouldBlock) {
      Enrol(cx, waiter, interest);
      return Pending();
    }
    Dismiss(waiter);
    cx.Spend(kBudgetPerOperation);
    return Ready(result);
  }

  void Dismiss(Waiter& waiter) {
    if (waiter.source_ == nullptr) return;
    if (waiter.is_linked()) waiter.Unlink();
    waiter.source_ = nullptr;
    --unfinished_;
  }

  void Enrol(Context& cx, Waiter& waiter, Interest interest);
  void FollowReader(Reactor* here);
  void Withdraw(Waiter& waiter);
  void EndWithRuntime(WakeList& wakes);

  internal::Mutex mutex_;
  std::atomic<uint32_t> references_ = 1;

  // Guarded by mutex_.
  Reactor* home_ = nullptr;
  internal::List<Waiter> waiters_;  // Those not yet woken.
  Instant settled_until_;
  uint32_t unfinished_ = 0;  // Waiters that point here, woken or not.
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_SOURCE_H_
