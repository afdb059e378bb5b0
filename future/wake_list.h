// WakeList: wakers to call once every lock has been released (R2).
//
// It allocates nothing for one waker, and only pooled blocks for more.
// Threads: not thread-safe. If dropped: it calls those that are left.

#ifndef POLLEN_FUTURE_WAKE_LIST_H_
#define POLLEN_FUTURE_WAKE_LIST_H_

#include <utility>

#include "pollen/future/waker.h"

namespace pollen {

class WakeList {
 public:
  WakeList() = default;
  WakeList(const WakeList&) = delete;
  WakeList& operator=(const WakeList&) = delete;
  ~WakeList() { WakeAll(); }

  void Add(Waker waker) {
    if (first_ == nullptr) {
      first_ = waker.Leak();
    } else {
      AddMore(std::move(waker));
    }
  }

  // In the order in which they were added. Returns whether there were any.
  bool WakeAll() {
    if (first_ == nullptr) return false;
    std::exchange(first_, nullptr)->WakeAndRelease();
    if (last_block_ != nullptr) WakeMore();
    return true;
  }

 private:
  struct Block;

  void AddMore(Waker waker);
  void WakeMore();

  Wakeable* first_ = nullptr;
  Block* last_block_ = nullptr;  // They form a ring.
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_WAKE_LIST_H_
