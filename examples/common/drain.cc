#include "pollen/examples/common/drain.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "pollen/pollen.h"

namespace examples {
namespace {

using pollen::Async;

constexpr absl::Duration kTick = absl::Milliseconds(100);
constexpr uint32_t kIdleTicks = 3;

Async<absl::Status> AcceptAll(pollen::TcpListener listener, Handler& handle,
                              Drain& drain,
                              pollen::TaskGroup<void>& connections) {
  while (true) {
    co_await connections.WaitForRoom();
    POLLEN_CO_ASSIGN_OR_RETURN(auto peer, co_await listener.Accept());
    connections.Spawn(handle(std::move(peer), drain));
  }
}

}  // namespace

Async<absl::Status> ServeUntil(pollen::CancellationToken stop,
                               pollen::TcpListener listener, Handler handle,
                               size_t limit) {
  Drain drain;
  pollen::TaskGroup<void> connections(limit);  // Dropping it cancels them all.
  const auto first = co_await pollen::Select(
      stop.Cancelled(),
      AcceptAll(std::move(listener), handle, drain, connections));
  // Select has dropped AcceptAll, and with it the listener.
  if (first.index() == 1) co_return std::get<1>(first);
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

bool IdleWatch::PollIdle(pollen::Context& cx, uint32_t since) {
  if (!slot_.waker.WillWake(cx.waker())) {
    const std::lock_guard lock(slot_.drain->mutex_);
    slot_.waker = cx.waker();
  }
  return ticks() - since >= kIdleTicks;
}

}  // namespace examples
