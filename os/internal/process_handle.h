// ProcessHandle: signals, awaits and reaps one child, and no other process.
//
// A pid stays the child's until it is reaped, so reaping and signalling share a
// lock. On Linux a pidfd also covers a child that something else reaps.
//
// Threads: thread-safe. Lifetime: it must outlive its futures. End it with
// Abandon, from reaper.h, or it leaves a zombie.

#ifndef POLLEN_OS_INTERNAL_PROCESS_HANDLE_H_
#define POLLEN_OS_INTERNAL_PROCESS_HANDLE_H_

#include <sys/types.h>

#include <optional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/os/exit_status.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::internal {

class ProcessHandle {
 public:
  // `pid` is a child that has just been started.
  ProcessHandle(pid_t pid, const std::string& program);

  pid_t pid() const { return pid_; }
  int watch() const { return watch_.get(); }  // Negative if there is none.

  // Child's methods of the same names document these.
  absl::Status Signal(int number);
  absl::StatusOr<std::optional<ExitStatus>> TryWait();
  Async<absl::StatusOr<ExitStatus>> Wait();

 private:
  // Reaps the child if it has ended.
  bool HasEnded() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const pid_t pid_;
  const std::string name_;
  // Readable once the child has ended: a pidfd, or a kqueue with one filter.
  // Empty if the system gave none.
  Descriptor watch_;

  Mutex mutex_;
  std::optional<absl::StatusOr<ExitStatus>> end_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace pollen::internal

#endif  // POLLEN_OS_INTERNAL_PROCESS_HANDLE_H_
