#include "pollen/examples/common/drain.h"

#include <poll.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "pollen/pollen.h"

namespace examples {
namespace {

using pollen::Async;

constexpr absl::Duration kTick = absl::Milliseconds(100);
constexpr uint32_t kIdleTicks = 3;
constexpr size_t kLongestQueue = 4096;  // So that newcomers cannot prolong it.

using Start = absl::FunctionRef<void(pollen::TcpStream)>;

Async<absl::Status> AcceptAll(pollen::TcpListener& listener, Start start,
                              pollen::TaskGroup<void>& connections) {
  while (true) {
    co_await connections.WaitForRoom();
    POLLEN_CO_ASSIGN_OR_RETURN(auto peer, co_await listener.Accept());
    start(std::move(peer));
  }
}

// To close a listener resets the clients in its queue, which may have sent a
// request already. So this takes in up to `room` of them first.
Async<void> Close(pollen::TcpListener listener, Start start, size_t room) {
  for (; room > 0; --room) {
    co_await pollen::Yield();  // Or Accept might pause just to be fair.
    // The kernel may know of a client that the reactor has yet to report.
    pollfd queue{listener.native_handle(), POLLIN, 0};
    const absl::Duration wait = absl::Seconds(::poll(&queue, 1, 0) > 0 ? 1 : 0);
    auto peer = co_await Timeout(wait, listener.Accept());
    if (!peer.ok()) break;
    start(*std::move(peer));
  }
}

}  // namespace

Async<absl::Status> ServeUntil(pollen::CancellationToken stop,
                               pollen::TcpListener listener, Handler handle,
                               size_t limit) {
  Drain drain;
  pollen::TaskGroup<void> connections(limit);  // Dropping it cancels them all.
  const auto start = [&](pollen::TcpStream peer) {
    connections.Spawn(handle(std::move(peer), drain));
  };
  const auto first = co_await pollen::Select(
      stop.Cancelled(), AcceptAll(listener, start, connections));
  if (first.index() == 1) co_return std::get<1>(first);
  co_await Close(std::move(listener), start,
                 std::min(limit - connections.size(), kLongestQueue));
  co_await pollen::Select(connections.Join(), drain.Tick());
  co_return absl::OkStatus();
}

Async<void> Drain::Tick() {
  while (true) {
    std::vector<pollen::Waker> wakers;  // To call outside the lock.
    {
      const std::lock_guard lock(mutex_);
      ticks_.fetch_add(1, std::memory_order_relaxed);
      for (const Slot& slot : slots_) wakers.push_back(slot.waker);
    }
    for (const pollen::Waker& waker : wakers) waker.Wake();
    co_await pollen::Sleep(kTick);
  }
}

Drain::Slot& Drain::TakeSlot() {
  const std::lock_guard lock(mutex_);
  if (free_slots_.empty()) return slots_.emplace_back(Slot{.drain = this});
  Slot& slot = *free_slots_.back();
  free_slots_.pop_back();
  return slot;
}

IdleWatch::~IdleWatch() {
  const std::lock_guard lock(slot_.drain->mutex_);
  slot_.waker = {};
  slot_.drain->free_slots_.push_back(&slot_);
}

bool IdleWatch::PollIdle(pollen::Context& cx, uint32_t& since) {
  if (!slot_.waker.WillWake(cx.waker())) {
    const std::lock_guard lock(slot_.drain->mutex_);
    slot_.waker = cx.waker();
  }
  const uint32_t now = ticks();
  // Were it closed now, more input would reset it and destroy that output.
  if (now != since && slot_.socket->unsent_bytes() > 0) since = now;
  return now - since >= kIdleTicks;
}

}  // namespace examples
