// SpawnBlocking(fn): runs a function that blocks or computes for long on a
// thread of its own, so that the workers stay free.
//
//   std::string text = co_await SpawnBlocking([path] { return Load(path); });
//
// The job is queued at once, and its JoinHandle gives its result or exception.
// Each runtime starts threads as jobs need them, up to 512 by default; further
// jobs wait in order. A thread ends after 50 ms without a job. A job may use
// the Blocking... calls, and spawns tasks through a RuntimeHandle.
//
// Threads: call it inside a task.
// If the handle is dropped or cancelled: a job that has not started never does.
// One that has cannot be stopped, and the drop does not wait for it. So, unlike
// a task, a job must own its inputs: capture by value. `co_await handle.Stop()`
// does wait.

#ifndef POLLEN_EXECUTORS_SPAWN_BLOCKING_H_
#define POLLEN_EXECUTORS_SPAWN_BLOCKING_H_

#include <concepts>
#include <source_location>
#include <type_traits>
#include <utility>

#include "pollen/executors/internal/typed_task.h"
#include "pollen/executors/join_handle.h"
#include "pollen/executors/task.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/value.h"

namespace pollen {
namespace internal {

[[gnu::noinline]] void SubmitJob(Task& job);

template <typename Fn>
struct Job {
  using Output = std::decay_t<std::invoke_result_t<Fn>>;

  Poll<Output> poll(Context& /*cx*/) {
    return ReadyFrom<Output>(std::move(fn));
  }

  Fn fn;
};

}  // namespace internal

template <std::invocable Fn>
JoinHandle<OutputOf<internal::Job<Fn>>> SpawnBlocking(
    Fn fn, std::source_location site = std::source_location::current()) {
  static_assert(!Future<OutputOf<internal::Job<Fn>>>,
                "SpawnBlocking runs a plain function, and would not run the "
                "future that this one returns: use Spawn");
  auto* const job =
      new internal::TaskFor<internal::Job<Fn>>({std::move(fn)}, nullptr, site);
  internal::SubmitJob(*job);
  return JoinHandle<OutputOf<internal::Job<Fn>>>(job);
}

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_SPAWN_BLOCKING_H_
