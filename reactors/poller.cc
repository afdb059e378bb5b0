#include "pollen/reactors/poller.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/time/time.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/reactors/internal/kernel_source.h"

namespace pollen {
namespace {

using internal::MutexLock;

class ReadinessReactor final : public Reactor {
 public:
  ReadinessReactor(std::string_view name, std::unique_ptr<Poller> poller)
      : Reactor(name), poller_(std::move(poller)) {}

  bool Wait(Instant deadline) override;
  void Notify() override { poller_->Notify(); }
  SourcePtr Open(Descriptor socket, Protocol protocol) override;

  Poller& poller() { return *poller_; }

  // An event's token is its source, and holds a reference. A fetched batch can
  // name a source that has since closed, so the reference lasts until the next
  // Wait, and a reused descriptor number never sees the old socket's event.
  int Register(Source& source, int fd) {
    source.Retain();
    // Pairs with the acquire in Wait. The token itself travels through the
    // kernel, which orders nothing in the C++ memory model.
    tokens_.fetch_add(1, std::memory_order_release);
    const int error = poller_->Add(fd, &source);
    if (error != 0) Retire(source);
    return error;
  }

  void Deregister(Source& source, int fd) {
    poller_->Remove(fd);
    Retire(source);
  }

 private:
  void Drain() override { ReleaseRetired(); }

  void Retire(Source& source) {
    const MutexLock lock(mutex_);
    retired_.push_back(&source);
  }

  void ReleaseRetired() {
    const MutexLock lock(mutex_);
    if (retired_.empty()) return;
    for (Source* source : retired_) source->Release();
    // Relaxed, as is the test for zero: at worst a busy turn skips the poller.
    tokens_.fetch_sub(retired_.size(), std::memory_order_relaxed);
    retired_.clear();
  }

  const std::unique_ptr<Poller> poller_;
  std::atomic<size_t> tokens_ = 0;
  internal::Mutex mutex_;
  std::vector<Source*> retired_ ABSL_GUARDED_BY(mutex_);

  // Only the thread in Wait uses these.
  std::vector<Poller::Event> events_;
  WakeList wakes_;
};

class ReadinessSource final : public internal::KernelSource {
 public:
  ReadinessSource(Reactor& home, Descriptor socket, Protocol protocol)
      : KernelSource(home, std::move(socket), protocol) {}

  void OnEvent(const Poller::Event& event, WakeList& wakes) {
    const MutexLock lock(mutex());
    if (event.exceptional) DistrustShortReads();
    if (event.readable) MarkReady(Direction::kRead, wakes);
    if (event.writable) MarkReady(Direction::kWrite, wakes);
  }

 private:
  static ReadinessReactor& Cast(Reactor& reactor) {
    return static_cast<ReadinessReactor&>(reactor);
  }

  // Registers only now, so a socket that never waits costs no calls.
  IoResult Watch(Direction direction) override {
    if (!registered_) {
      if (const int error = Cast(*home()).Register(*this, fd())) return -error;
      registered_ = true;
    }
    Cast(*home()).poller().Arm(fd(), direction);
    return kWouldBlock;
  }

  void MoveTo(Reactor& sibling) override {
    if (Cast(sibling).Register(*this, fd()) != 0) return;  // It can stay.
    Cast(*home()).Deregister(*this, fd());
    Rehome(&sibling);
    for (const Direction direction : {Direction::kRead, Direction::kWrite}) {
      if (HasWaiter(direction)) Cast(sibling).poller().Arm(fd(), direction);
    }
  }

  void Detach() override {
    if (std::exchange(registered_, false)) {
      Cast(*home()).Deregister(*this, fd());
    }
  }

  void Close() override {
    Detach();  // First: a registration outlives close() if the file is shared.
    CloseDescriptor();
  }

  bool registered_ = false;
};

bool ReadinessReactor::Wait(Instant deadline) {
  ReleaseRetired();
  absl::Duration timeout = absl::ZeroDuration();
  if (deadline == Instant::Max()) {
    timeout = absl::InfiniteDuration();
  } else if (deadline != Instant::Min()) {
    timeout = std::max(timeout, deadline - Now());
  } else if (tokens_.load(std::memory_order_relaxed) == 0) {
    return false;
  }
  events_.clear();
  poller_->Wait(timeout, events_);
  (void)tokens_.load(std::memory_order_acquire);  // Pairs with Register.
  for (const Poller::Event& event : events_) {
    static_cast<ReadinessSource*>(static_cast<Source*>(event.token))
        ->OnEvent(event, wakes_);
  }
  return wakes_.WakeAll();
}

SourcePtr ReadinessReactor::Open(Descriptor socket, Protocol protocol) {
  return SourcePtr(new ReadinessSource(*this, std::move(socket), protocol));
}

}  // namespace

std::unique_ptr<Reactor> MakeReadinessReactor(std::string_view name,
                                              std::unique_ptr<Poller> poller) {
  return std::make_unique<ReadinessReactor>(name, std::move(poller));
}

}  // namespace pollen
