#include "pollen/future/internal/wake_set.h"

#include <utility>

namespace pollen::internal {

void WakeSet::Child::Wake() noexcept {
  if (JoinLine()) set_.TakeParent({this, this}).Wake();
}

Waker WakeSet::TakeParent(Line woken) {
  const MutexLock lock(mutex_);
  woken_.Append(woken);
  return std::move(parent_);
}

void WakeSet::Gather(const Waker& parent) {
  const MutexLock lock(mutex_);
  parent_ = parent;
  due_.Append(std::exchange(woken_, Line()));
}

void WakeSet::Close() {
  TakeParent(Line());  // A stray waker must not keep the task's memory.
  Release();
}

}  // namespace pollen::internal
