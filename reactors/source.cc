#include "pollen/reactors/source.h"

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "pollen/future/internal/misuse.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/reactor.h"

namespace pollen {
namespace {

using internal::MutexLock;

// A system call is far dearer than the awaits that cost one unit.
constexpr int kBudgetPerOperation = 8;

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

template <typename Attempt>
Poll<IoResult> Source::PollAttempt(Context& cx, Waiter& waiter,
                                   Direction direction, Attempt attempt) {
  if (cx.ShouldYield()) return Pending();
  const MutexLock lock(mutex_);
  IoResult result = std::exchange(waiter.deferred_result_, Waiter::kNoResult);
  if (result == Waiter::kNoResult) {
    result = home_ == nullptr ? kRuntimeEnded : attempt();
  }
  if (result != kWouldBlock) {
    Dismiss(waiter);
    cx.Spend(kBudgetPerOperation);
    return Ready(result);
  }
  if (waiter.source_ == nullptr) {
    waiter.source_ = this;
    waiter.direction_ = direction;
    ++unfinished_;
  }
  waiter.waker_ = cx.waker();
  if (!waiter.is_linked()) waiters_.PushBack(waiter);
  if (direction == Direction::kRead) FollowReader(ReactorOf(cx));
  return Pending();
}

Poll<IoResult> Source::PollRead(Context& cx, Waiter& waiter,
                                std::span<char> buffer) {
  return PollAttempt(cx, waiter, Direction::kRead,
                     [&] { return buffer.empty() ? 0 : Read(buffer); });
}

Poll<IoResult> Source::PollReadChunk(Context& cx, Waiter& waiter,
                                     Chunk& chunk) {
  return PollAttempt(cx, waiter, Direction::kRead,
                     [&] { return ReadChunk(chunk); });
}

Poll<IoResult> Source::PollWrite(Context& cx, Waiter& waiter,
                                 std::string_view bytes) {
  return PollAttempt(cx, waiter, Direction::kWrite,
                     [&] { return bytes.empty() ? 0 : Write(bytes); });
}

Poll<IoResult> Source::PollWriteBatched(Context& cx, Waiter& waiter,
                                        std::string_view bytes) {
  return PollAttempt(cx, waiter, Direction::kWrite, [&] {
    return bytes.empty() ? 0 : WriteBatched(bytes, waiter, ReactorOf(cx));
  });
}

Poll<IoResult> Source::PollShutdown(Context& cx, Waiter& waiter) {
  return PollAttempt(cx, waiter, Direction::kWrite,
                     [&] { return ShutdownWrite(); });
}

Poll<IoResult> Source::PollAccept(Context& cx, Waiter& waiter,
                                  NewSocket& accepted) {
  return PollAttempt(cx, waiter, Direction::kRead,
                     [&] { return Accept(accepted); });
}

Poll<IoResult> Source::PollConnect(Context& cx, Waiter& waiter) {
  return PollAttempt(cx, waiter, Direction::kWrite,
                     [&] { return FinishConnect(); });
}

IoResult Source::WriteBatched(std::string_view bytes, Waiter& /*waiter*/,
                              const Reactor* /*here*/) {
  return Write(bytes);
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
  while (waiter != nullptr && waiter->direction_ != direction) {
    waiter = waiters_.after(*waiter);
  }
  return waiter != nullptr;
}

void Source::WakeWaiters(Direction direction, WakeList& wakes) {
  for (Waiter* next = waiters_.front(); next != nullptr;) {
    Waiter& waiter = *std::exchange(next, waiters_.after(*next));
    if (waiter.direction_ != direction) continue;
    waiter.Unlink();
    wakes.Add(std::move(waiter.waker_));
  }
}

void Source::Dismiss(Waiter& waiter) {
  if (waiter.source_ == nullptr) return;
  if (waiter.is_linked()) waiter.Unlink();
  waiter.source_ = nullptr;
  --unfinished_;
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
