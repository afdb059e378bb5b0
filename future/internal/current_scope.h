// Whether the calling thread is running a task. Executors say which.

#ifndef POLLEN_FUTURE_INTERNAL_CURRENT_SCOPE_H_
#define POLLEN_FUTURE_INTERNAL_CURRENT_SCOPE_H_

namespace pollen::internal {

struct Scope;

// Only functions that are never inlined may name it, since a coroutine must not
// cache a thread-local's address.
inline constinit thread_local Scope* current_scope = nullptr;

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_CURRENT_SCOPE_H_
