#include "pollen/reactors/source.h"

#include <atomic>
#include <cstdint>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/reactor.h"

namespace pollen {
namespace {

using internal::MutexLock;

// A task that other workers keep waking would otherwise drag its socket along
// on every wait.
constexpr int64_t kMinNanosecondsBetweenMoves = 10'000'000;

Reactor* ReactorOf(const Context& cx) {
  return cx.driver() == nullptr ? nullptr : &cx.driver()->reactor();
}

}  // namespace

void SourceCloser::operator()(Source* source) const {
  {
    const MutexLock lock(source->mutex_);
    if (source->unfinished_ != 0) {
      internal::Misuse(
          "a socket was destroyed while an operation on it was pending. Drop "
          "the operation first: declare the socket before the TaskGroup or "
          "JoinHandle of the tasks that use it.");
    }
    source->Close();
    source->Rehome(nullptr);
  }
  source->Release();
}

Source::Waiter::Waiter(Waiter&& other) noexcept {
  if (other.source_ != nullptr) internal::MovedAfterPoll("A socket operation");
}

Source::Source(Reactor& home) { Rehome(&home); }

void Source::Retain() {
  // Relaxed: the caller already keeps the source alive.
  references_.fetch_add(1, std::memory_order_relaxed);
}

void Source::Release() {
  // Pairs with itself: every use happens before the delete.
  if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}

Poll<IoResult> Source::PollReadiness(Context& cx, Waiter& waiter,
                                     Interest interest,
                                     absl::FunctionRef<bool()> is_ready) {
  return PollAttempt(cx, waiter, interest, [&]() -> IoResult {
    if (is_ready()) return 0;
    for (const Direction direction : {Direction::kRead, Direction::kWrite}) {
      if (!Includes(interest, direction)) continue;
      const IoResult result = Watch(direction);
      if (result != kWouldBlock) return result;
    }
    return kWouldBlock;
  });
}

void Source::Enrol(Context& cx, Waiter& waiter, Interest interest) {
  if (waiter.source_ == nullptr) {
    waiter.source_ = this;
    waiter.interest_ = interest;
    ++unfinished_;
  }
  waiter.waker_ = cx.waker();
  if (!waiter.is_linked()) waiters_.PushBack(waiter);
  if (Includes(interest, Direction::kRead)) FollowReader(ReactorOf(cx));
}

IoResult Source::WriteBatched(std::string_view bytes, Waiter& /*waiter*/,
                              const Context& /*cx*/) {
  return Write(bytes);
}

bool Source::IsPolledAtHome(const Context& cx) const {
  return ReactorOf(cx) == home_;
}

void Source::FollowReader(Reactor* here) {
  if (here == home_ || here == nullptr || !here->IsSiblingOf(*home_)) return;
  const Instant now = here->Now();
  if (now < settled_until_) return;
  settled_until_ = now.PlusNanoseconds(kMinNanosecondsBetweenMoves);
  MoveTo(*here);
}

void Source::Rehome(Reactor* sibling) {
  if (home_ != nullptr) home_->Forget(*this);
  home_ = sibling;
  if (home_ != nullptr) home_->Adopt(*this);
}

bool Source::HasWaiter(Direction direction) const {
  const Waiter* waiter = waiters_.front();
  while (waiter != nullptr && !Includes(waiter->interest_, direction)) {
    waiter = waiters_.after(*waiter);
  }
  return waiter != nullptr;
}

void Source::WakeWaiters(Direction direction, WakeList& wakes) {
  for (Waiter* next = waiters_.front(); next != nullptr;) {
    Waiter& waiter = *std::exchange(next, waiters_.after(*next));
    if (!Includes(waiter.interest_, direction)) continue;
    waiter.Unlink();
    wakes.Add(std::move(waiter.waker_));
  }
}

void Source::Withdraw(Waiter& waiter) {
  const MutexLock lock(mutex_);
  Abandon(waiter);
  Dismiss(waiter);
}

void Source::EndWithRuntime(WakeList& wakes) {
  const MutexLock lock(mutex_);
  if (home_ == nullptr) return;
  Detach();
  Rehome(nullptr);
  WakeWaiters(Direction::kRead, wakes);
  WakeWaiters(Direction::kWrite, wakes);
}

}  // namespace pollen
