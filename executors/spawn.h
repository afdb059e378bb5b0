// Spawn: runs a future as a task of its own, on the calling task's runtime.
//
//   JoinHandle<int> a = Spawn(Fetch(id));         // A future.
//   JoinHandle<int> b = Spawn(Lookup, "a name");  // A function and arguments.
//
// The second form copies or moves the function and its arguments into the task,
// as std::thread does, and calls it there; pass std::ref(x) to borrow. The
// first stops with a message if given a coroutine that could be left pointing
// at a temporary. A task frees all that it owns as soon as it finishes.
//
// It cannot tell a non-const method of a temporary from one of a variable.
//
// Threads: call it inside a task; elsewhere use Runtime::Spawn. Error reports
// name the spawn site for up to six arguments.
// If the handle is dropped: the task is cancelled. See join_handle.h.

#ifndef POLLEN_EXECUTORS_SPAWN_H_
#define POLLEN_EXECUTORS_SPAWN_H_

#include <source_location>
#include <utility>

#include "pollen/executors/internal/new_task.h"
#include "pollen/executors/join_handle.h"

namespace pollen {
namespace internal {

template <typename T>
JoinHandle<T> StartTask(TaskWithResult<T>* task) {
  task->Start();
  return JoinHandle<T>(task);
}

}  // namespace internal

template <typename First, typename A = internal::None,
          typename B = internal::None, typename C = internal::None,
          typename D = internal::None, typename E = internal::None,
          typename F = internal::None>
auto Spawn(First&& first, A&& a = {}, B&& b = {}, C&& c = {}, D&& d = {},
           E&& e = {}, F&& f = {},
           std::source_location site = std::source_location::current()) {
  return internal::StartTask(internal::NewTask(
      nullptr, site, std::forward<First>(first), std::forward<A>(a),
      std::forward<B>(b), std::forward<C>(c), std::forward<D>(d),
      std::forward<E>(e), std::forward<F>(f)));
}

template <typename Fn, typename... Args>
  requires(sizeof...(Args) > internal::kMaxArgumentsWithSite)
auto Spawn(Fn&& fn, Args&&... args) {
  return internal::StartTask(internal::NewTask(nullptr, std::source_location(),
                                               std::forward<Fn>(fn),
                                               std::forward<Args>(args)...));
}

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_SPAWN_H_
