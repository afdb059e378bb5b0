// What happens to an exception or an error status that nobody will receive: one
// from a task that was detached, whose handle was dropped unread, or that ran
// in a TaskGroup<void>. It is reported, and the runtime goes on.
//
// The default handler writes to stderr. After a burst of ten it prints one
// report a second and counts the rest; statuses cannot crowd out exceptions.
//
// Threads: the handler serves the whole process, since a handle may outlive its
// runtime. Any thread may call it, several at once, and it must not throw.

#ifndef POLLEN_EXECUTORS_TASK_ERROR_H_
#define POLLEN_EXECUTORS_TASK_ERROR_H_

#include <exception>
#include <functional>
#include <source_location>

#include "absl/status/status.h"

namespace pollen {

struct TaskError {
  absl::Status status;           // For an exception, kUnknown and its text.
  std::exception_ptr exception;  // Null for a status.
  std::source_location spawn_site;
};

using TaskErrorHandler = std::function<void(const TaskError&)>;

// Returns the previous handler. A null one stands for the default.
TaskErrorHandler SetTaskErrorHandler(TaskErrorHandler handler);

namespace internal {

void ReportUnreceived(const absl::Status& status, std::source_location site);
void ReportUnreceived(const std::exception_ptr& exception,
                      std::source_location site);

}  // namespace internal
}  // namespace pollen

#endif  // POLLEN_EXECUTORS_TASK_ERROR_H_
