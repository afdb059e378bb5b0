// How the example servers accept connections, and how they stop.
//
// Threads: connections may run on any thread. Lifetime: an IdleWatch lives in
// its connection's task, and must outlive its futures, as must its socket.

#ifndef POLLEN_EXAMPLES_COMMON_DRAIN_H_
#define POLLEN_EXAMPLES_COMMON_DRAIN_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "pollen/pollen.h"

namespace examples {

class Drain;

using Handler =
    std::function<pollen::Async<absl::Status>(pollen::TcpStream, Drain&)>;

// Runs `handle` in a task for each connection. Beyond `limit` at once, the rest
// wait in the listener's queue. Once `stop` is cancelled it takes in those that
// fit, closes the listener, and finishes when the last connection has.
// If dropped: every connection is cancelled.
pollen::Async<absl::Status> ServeUntil(pollen::CancellationToken stop,
                                       pollen::TcpListener listener,
                                       Handler handle, size_t limit = SIZE_MAX);

// A clock that starts when the server stops accepting.
class Drain {
 public:
  // Wakes every IdleWatch at each tick. It never finishes.
  pollen::Async<void> Tick();

 private:
  friend class IdleWatch;

  struct Slot {
    Drain* drain;
    pollen::TcpStream* socket = nullptr;
    pollen::Waker waker = {};
  };

  Slot& TakeSlot();

  // Relaxed: it publishes nothing, and a wake follows each change.
  std::atomic<uint32_t> ticks_ = 0;
  std::mutex mutex_;  // Guards these two, and changes to a slot's waker.
  std::deque<Slot> slots_;
  std::vector<Slot*> free_slots_;
};

// Lets a draining server close a connection that is waiting for a request.
// Racing each read against a token and a timer would do the same, but would
// take a lock for each request, and more memory for each connection.
class IdleWatch {
 public:
  IdleWatch(Drain& drain, pollen::TcpStream& socket) : slot_(drain.TakeSlot()) {
    slot_.socket = &socket;
  }
  IdleWatch(const IdleWatch&) = delete;
  IdleWatch& operator=(const IdleWatch&) = delete;
  ~IdleWatch();

  // These do what the reader's own do, but give the end of the stream once they
  // have waited through 200 to 300 ms of draining with all output delivered.
  // If dropped: nothing is lost.
  pollen::Future auto ReadChunk(auto& reader) {
    return ReadOrEnd<decltype(reader.ReadChunk())>{reader.ReadChunk(), this,
                                                   ticks()};
  }
  pollen::Future auto Fill(auto& reader) {
    return ReadOrEnd<decltype(reader.Fill())>{reader.Fill(), this, ticks()};
  }

 private:
  template <typename F>
  struct ReadOrEnd {
    using Output = pollen::OutputOf<F>;

    pollen::Poll<Output> poll(pollen::Context& cx) {
      pollen::Poll<Output> result = read.poll(cx);
      if (result.is_pending() && watch->PollIdle(cx, since)) {
        result = pollen::Ready(Output(std::in_place));  // Zero, or no bytes.
      }
      return result;
    }
    void withdraw() { pollen::Withdraw(read); }

    F read;
    IdleWatch* watch;
    uint32_t since;
  };

  uint32_t ticks() const {
    return slot_.drain->ticks_.load(std::memory_order_relaxed);
  }
  bool PollIdle(pollen::Context& cx, uint32_t& since);

  Drain::Slot& slot_;  // One word, which keeps echo's frame in its size class.
};

}  // namespace examples

#endif  // POLLEN_EXAMPLES_COMMON_DRAIN_H_
