// Turns a Command into a call of posix_spawn. For any thread.

#ifndef POLLEN_OS_INTERNAL_LAUNCH_H_
#define POLLEN_OS_INTERNAL_LAUNCH_H_

#include <sys/types.h>

#include <optional>

#include "absl/status/statusor.h"
#include "pollen/os/command.h"
#include "pollen/os/pipe.h"

namespace pollen::internal {

// The parent's ends of the streams that are piped.
struct ChildPipes {
  std::optional<PipeWriter> input;
  std::optional<PipeReader> output;
  std::optional<PipeReader> error;
};

// On an error, no process is left.
absl::StatusOr<pid_t> Launch(const Command& command, ChildPipes& pipes);

}  // namespace pollen::internal

#endif  // POLLEN_OS_INTERNAL_LAUNCH_H_
