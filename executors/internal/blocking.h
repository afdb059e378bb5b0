// Putting a thread to sleep until a task has finished.

#ifndef POLLEN_EXECUTORS_INTERNAL_BLOCKING_H_
#define POLLEN_EXECUTORS_INTERNAL_BLOCKING_H_

namespace pollen {

class Executor;
class Task;

namespace internal {

// For the holder of the task's handle. Stops with a message if the wait would
// close a cycle of threads that wait for each other's tasks.
[[gnu::noinline]] void BlockUntilFinished(Task& task);

// Whether the calling thread is running one of the executor's tasks.
[[gnu::noinline]] bool IsInside(const Executor& executor);

}  // namespace internal
}  // namespace pollen

#endif  // POLLEN_EXECUTORS_INTERNAL_BLOCKING_H_
