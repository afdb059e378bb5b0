// What the calling thread is doing for which executor.
//
// Scopes nest: a task that drops a JoinHandle destroys the other task inside
// its own poll.

#ifndef POLLEN_EXECUTORS_INTERNAL_SCOPE_H_
#define POLLEN_EXECUTORS_INTERNAL_SCOPE_H_

#include "pollen/future/internal/current_scope.h"  // IWYU pragma: export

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

}  // namespace internal
}  // namespace pollen

#endif  // POLLEN_EXECUTORS_INTERNAL_SCOPE_H_
