// For tests that poll futures by hand, with no runtime, and count what happens.

#ifndef POLLEN_FUTURE_INTERNAL_BY_HAND_H_
#define POLLEN_FUTURE_INTERNAL_BY_HAND_H_

#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/poll_fn.h"

namespace pollen::internal {

// One task's worth of polling: a waker that counts, and a context.
class Hand {
 public:
  int wakes() const { return *wakes_; }
  Context& cx() { return cx_; }

  template <Future F>
  auto PollOnce(F& future) {
    return future.poll(cx_);
  }

  template <Future F>
  bool IsPending(F& future) {
    return future.poll(cx_).is_pending();
  }

  // Throws if it would have to wait for anything but itself.
  template <typename F>
  OutputOf<F> Finish(F&& future) {
    while (true) {
      const int before = wakes();
      auto result = future.poll(cx_);
      if (result.is_ready()) return *std::move(result);
      if (wakes() == before) throw std::logic_error("pending with no wake");
    }
  }

 private:
  const std::shared_ptr<int> wakes_ = std::make_shared<int>();
  const Waker waker_ = MakeWaker([wakes = wakes_] { ++*wakes; });
  Context cx_{waker_};
};

// The test's side of a hand-written future.
template <typename T>
class Gate {
 public:
  // Its future.
  Future auto Wait() {
    return PollFn([this, token = token_](Context& cx) -> Poll<T> {
      ++polls_;
      if (value_.has_value()) return Ready(*std::move(value_));
      waker_ = cx.waker();
      return Pending();
    });
  }

  void Open(T value) {
    value_.emplace(std::move(value));
    Wake();
  }
  void Wake() { waker_.Wake(); }

  int polls() const { return polls_; }
  bool has_future() const { return token_.use_count() > 1; }

 private:
  std::shared_ptr<int> token_ = std::make_shared<int>();
  std::optional<T> value_;
  Waker waker_;
  int polls_ = 0;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_BY_HAND_H_
