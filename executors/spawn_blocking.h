// SpawnBlocking(fn): runs a function that blocks or computes for long on a
// thread of its own, so that the workers stay free.
//
//   std::string text = co_await SpawnBlocking([path] { return Load(path); });
//
// The job is queued at once, and its JoinHandle gives its result or exception.
// Each runtime starts threads as jobs need them, up to 512 by default, and ends
// each after 50 ms without one. Further jobs wait in order, so jobs that wait
// for other jobs can fill the pool and deadlock.
//
// A job may use the Blocking... calls, and spawns tasks through
// RuntimeHandle::Current(). It can outlast them, so it should take their
// BlockingResult() rather than BlockingGet().
//
// Threads: call it inside a task or job; elsewhere, through a RuntimeHandle.
// If the handle is dropped or cancelled: a job that has not started never does.
// One that has cannot be stopped, and the drop does not wait for it. So, unlike
// a task, a job must own its inputs: capture by value. `co_await handle.Stop()`
// does wait.

#ifndef POLLEN_EXECUTORS_SPAWN_BLOCKING_H_
#define POLLEN_EXECUTORS_SPAWN_BLOCKING_H_

#include <concepts>
#include <source_location>
#include <utility>

#include "pollen/executors/internal/bindings.h"
#include "pollen/executors/runtime_handle.h"

namespace pollen {
namespace internal {

struct AmbientJob {
  template <typename Fn>
  static auto Launch(Fn fn, std::source_location site) {
    return RuntimeHandle::Current().LaunchJob(std::move(fn), CurrentBindings(),
                                              site);
  }
};

}  // namespace internal

// Returns a JoinHandle of what `fn` returns.
template <std::invocable Fn>
auto SpawnBlocking(
    Fn fn, std::source_location site = std::source_location::current()) {
  return internal::AmbientJob::Launch(std::move(fn), site);
}

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_SPAWN_BLOCKING_H_
