// Reaps children that nobody will wait for, on one thread that takes no signals
// and ends when none is left. It needs no runtime and does not hold up exit.
//
// Threads: thread-safe. A forked child starts with no orphans.

#ifndef POLLEN_OS_INTERNAL_REAPER_H_
#define POLLEN_OS_INTERNAL_REAPER_H_

#include <memory>

#include "pollen/os/internal/process_handle.h"

namespace pollen::internal {

// Never waits for the child. If the thread cannot start, the child is kept for
// the next call of either function.
void Abandon(std::unique_ptr<ProcessHandle> child);
void ResumeReaping();

}  // namespace pollen::internal

#endif  // POLLEN_OS_INTERNAL_REAPER_H_
