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
      for (IdleWatch* watch = first_; watch != nullptr; watch = watch->next_) {
        wakers.push_back(watch->waker_);
      }
    }
    for (const pollen::Waker& waker : wakers) waker.Wake();
    co_await pollen::Sleep(kTick);
  }
}

IdleWatch::IdleWatch(Drain& drain) : drain_(drain), link_(&drain.first_) {
  const std::lock_guard lock(drain_.mutex_);
  next_ = std::exchange(drain_.first_, this);
  if (next_ != nullptr) next_->link_ = &next_;
}

IdleWatch::~IdleWatch() {
  const std::lock_guard lock(drain_.mutex_);
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
}

bool IdleWatch::PollIdle(pollen::Context& cx, uint32_t since) {
  if (!waker_.WillWake(cx.waker())) {
    const std::lock_guard lock(drain_.mutex_);
    waker_ = cx.waker();
  }
  return ticks() - since >= kIdleTicks;
}

}  // namespace examples
