// What co_await does for you: a leaf future written by hand, and the sum of two
// futures written first with poll and then as a coroutine.

#include <iostream>
#include <optional>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/executors/single_thread.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/reactors/epoll.h"
#include "pollen/runtime/runtime.h"

namespace {

using pollen::Async;
using pollen::Context;
using pollen::Future;
using pollen::Pending;
using pollen::Poll;
using pollen::Ready;

// A leaf: pending `left` times, then ready with `value`.
struct Countdown {
  using Output = int;

  Poll<int> poll(Context& cx) {
    if (left-- == 0) return Ready(value);
    // Pending promises a wake. A real leaf would leave a copy of the waker with
    // whatever it is waiting for.
    cx.waker().Wake();
    return Pending();
  }

  int left;
  int value;
};

// By hand, the future has to remember how far it has got.
template <Future First, Future Second>
class SumByPoll {
 public:
  using Output = int;

  SumByPoll(First first, Second second)
      : first_(std::move(first)), second_(std::move(second)) {}

  Poll<int> poll(Context& cx) {
    if (!first_value_.has_value()) {
      const Poll<int> first = first_.poll(cx);
      if (first.is_pending()) return Pending();
      first_value_ = *first;
    }
    const Poll<int> second = second_.poll(cx);
    if (second.is_pending()) return Pending();
    return Ready(*first_value_ + *second);
  }

 private:
  First first_;
  Second second_;
  std::optional<int> first_value_;
};

// The compiler writes the same state machine from this.
template <Future First, Future Second>
Async<int> SumByAwait(First first, Second second) {
  const int first_value = co_await first;
  co_return first_value + co_await second;
}

}  // namespace

int main() {
  // Chosen by type, so no other executor or reactor is linked.
  absl::StatusOr<pollen::Runtime> runtime =
      pollen::Runtime::Create(pollen::SingleThread{}, pollen::Epoll{});
  if (!runtime.ok()) {
    std::cerr << runtime.status().message() << '\n';
    return 1;
  }
  const Countdown forty{.left = 3, .value = 40};
  const Countdown two{.left = 5, .value = 2};
  std::cout << "by poll: " << runtime->BlockOn(SumByPoll(forty, two)) << '\n';
  std::cout << "by co_await: " << runtime->BlockOn(SumByAwait(forty, two))
            << '\n';
  return 0;
}
