// SingleThread: runs every task on the thread that is in BlockOn, first in,
// first out, and only while it is there. It starts no thread.
//
// No task, and no task's destructor, ever runs beside another, so tasks can
// share data without locks. Another thread that drops a JoinHandle runs that
// task's destructors between two polls, or while a task is itself blocked in
// dropping a handle or Runtime that is not of this runtime.
//
// Pass it to Runtime::Create. This struct is only a description, and can be
// dropped.

#ifndef POLLEN_EXECUTORS_SINGLE_THREAD_H_
#define POLLEN_EXECUTORS_SINGLE_THREAD_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/executors/executor.h"
#include "pollen/reactors/reactor.h"

namespace pollen {

struct SingleThread {
  static constexpr std::string_view kName = "single_thread";

  // How long to poll for events before going to sleep.
  absl::Duration spin = absl::ZeroDuration();

  absl::StatusOr<std::unique_ptr<Executor>> Create(
      const ReactorFactory& make_reactor) const;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_SINGLE_THREAD_H_
