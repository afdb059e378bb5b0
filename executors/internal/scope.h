// What the calling thread is doing for which executor.
//
// Scopes nest: a task that drops a JoinHandle destroys the other task inside
// its own poll. Only functions that are never inlined may name current_scope,
// since a coroutine must not cache a thread-local's address.

#ifndef POLLEN_EXECUTORS_INTERNAL_SCOPE_H_
#define POLLEN_EXECUTORS_INTERNAL_SCOPE_H_

namespace pollen {

class Executor;
class Task;
class Worker;

namespace internal {

struct Scope {
  Executor* executor = nullptr;
  Worker* worker = nullptr;  // Null if this thread is not one of its workers.
  Task* task = nullptr;      // Being polled or destroyed.

  Scope* outer = nullptr;
};

inline constinit thread_local Scope* current_scope = nullptr;

}  // namespace internal
}  // namespace pollen

#endif  // POLLEN_EXECUTORS_INTERNAL_SCOPE_H_
