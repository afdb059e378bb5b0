#include "pollen/future/internal/misuse.h"

#include <cstdio>
#include <cstdlib>
#include <source_location>

#include "absl/strings/str_cat.h"

namespace pollen::internal {

void Misuse(const char* message) noexcept {
  std::fprintf(stderr, "pollen: %s\n", message);
  std::abort();
}

void Misuse(const char* message, std::source_location spawn_site) noexcept {
  Misuse(absl::StrCat("task spawned at ", spawn_site.file_name(), ":",
                      spawn_site.line(), ": ", message)
             .c_str());
}

void SpawnedOutsideRuntime(std::source_location site) noexcept {
  Misuse(
      "Spawn was called outside a runtime. Call it from a task, or use "
      "Runtime::Spawn, Runtime::BlockOn or a RuntimeHandle.",
      site);
}

void PolledAfterReady(const char* future) noexcept {
  Misuse(absl::StrCat(future,
                      " was polled after it returned Ready, or after it was "
                      "moved from. A future gives its result once: keep the "
                      "result, or make a new future.")
             .c_str());
}

void MovedAfterPoll(const char* future) noexcept {
  Misuse(absl::StrCat(future,
                      " was moved after its first poll. Put a future in its "
                      "final place before polling it.")
             .c_str());
}

}  // namespace pollen::internal
