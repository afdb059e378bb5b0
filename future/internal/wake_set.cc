#include "pollen/future/internal/wake_set.h"

#include <cstddef>
#include <deque>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "pollen/future/internal/mutex.h"

namespace pollen::internal {

// Holds the children for as long as any of their wakers lives. Waking it wakes
// the parent, once for each Gather.
class WakeSet::Hub final : public CountedWakeable {
 public:
  void Wake() noexcept override { TakeParent(Line()).Wake(); }

  Waker TakeParent(Line woken) {
    const MutexLock lock(mutex_);
    woken_.Append(woken);
    return std::move(parent_);
  }

  Line TakeWoken(const Waker& parent) {
    const MutexLock lock(mutex_);
    parent_ = parent;
    return std::exchange(woken_, Line());
  }

  std::deque<Child> children;  // Only the parent adds to it.

 private:
  Mutex mutex_;
  Line woken_ ABSL_GUARDED_BY(mutex_);
  Waker parent_ ABSL_GUARDED_BY(mutex_);
};

void WakeSet::Child::Retain() noexcept { hub.Retain(); }

void WakeSet::Child::Release() noexcept { hub.Release(); }

void WakeSet::Child::Wake() noexcept {
  if (JoinLine()) hub.TakeParent({this, this}).Wake();
}

void WakeSet::HubCloser::operator()(Hub* hub) const {
  hub->TakeParent(Line());  // A stray waker must not keep the task's memory.
  hub->Release();
}

void WakeSet::Start(size_t index) {
  if (hub_ == nullptr) hub_.reset(new Hub);
  if (index == hub_->children.size()) {
    due_.Push(hub_->children.emplace_back(*hub_, index));
  } else if (Child& child = hub_->children[index]; child.JoinLine()) {
    due_.Push(child);
  }
}

void WakeSet::Gather(const Waker& parent) {
  due_.Append(hub_->TakeWoken(parent));
}

}  // namespace pollen::internal
