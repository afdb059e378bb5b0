// The Future concept: anything with an `Output` type and a `poll` method.
//
// Every future keeps this contract:
//  - It does nothing until polled, and may be moved only until then.
//  - `Pending` means that the waker of this very poll will be called.
//  - It is not polled again after `Ready`.
//  - Destroying it cancels it: afterwards none of its code is running.
//  - One thread polls it at a time, though not always the same one.
//  - If waiting holds a place in line for a lock or a message, it has a method
//    `withdraw()` that gives the place up until its next poll. A Generator
//    calls that when nobody is asking it for an item.

#ifndef POLLEN_FUTURE_FUTURE_H_
#define POLLEN_FUTURE_FUTURE_H_

#include <concepts>
#include <type_traits>

#include "pollen/future/context.h"
#include "pollen/future/poll.h"

namespace pollen {

template <typename F>
concept Future = requires(F& future, Context& cx) {
  typename F::Output;
  { future.poll(cx) } -> std::same_as<Poll<typename F::Output>>;
};

template <typename F>
using OutputOf = typename std::remove_cvref_t<F>::Output;

// A future that wraps another calls this from its own `withdraw`.
template <Future F>
void Withdraw(F& future) {
  if constexpr (requires { future.withdraw(); }) future.withdraw();
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_FUTURE_H_
