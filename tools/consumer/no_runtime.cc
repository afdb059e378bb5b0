// Polls a coroutine by hand, with no executor or reactor.

#include <iostream>

#include "pollen/future/async.h"
#include "pollen/future/context.h"
#include "pollen/future/poll.h"
#include "pollen/future/waker.h"

namespace {

pollen::Async<int> Half() { co_return 21; }
pollen::Async<int> Answer() { co_return 2 * co_await Half(); }

}  // namespace

int main() {
  const pollen::Waker waker = pollen::MakeWaker([] {});
  pollen::Context cx(waker);
  pollen::Async<int> future = Answer();
  const pollen::Poll<int> answer = future.poll(cx);
  const bool ok = answer.is_ready() && *answer == 42;
  std::cout << "poll: " << (ok ? "OK" : "wrong answer") << '\n';
  return ok ? 0 : 1;
}
