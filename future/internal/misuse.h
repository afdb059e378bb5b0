// Stops the process for a mistake in the calling program.

#ifndef POLLEN_FUTURE_INTERNAL_MISUSE_H_
#define POLLEN_FUTURE_INTERNAL_MISUSE_H_

#include <source_location>

namespace pollen::internal {

// `message` names the mistake and the fix.
[[noreturn, gnu::cold]] void Misuse(const char* message) noexcept;
[[noreturn, gnu::cold]] void Misuse(const char* message,
                                    std::source_location spawn_site) noexcept;

[[noreturn, gnu::cold]] void SpawnedOutsideRuntime(
    std::source_location site) noexcept;
[[noreturn, gnu::cold]] void PolledAfterReady(const char* future) noexcept;
[[noreturn, gnu::cold]] void MovedAfterPoll(const char* future) noexcept;

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_MISUSE_H_
