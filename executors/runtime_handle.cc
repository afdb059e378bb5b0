#include "pollen/executors/runtime_handle.h"

#include <optional>

#include "pollen/executors/executor.h"
#include "pollen/executors/internal/scope.h"
#include "pollen/future/internal/misuse.h"

namespace pollen {

RuntimeHandle RuntimeHandle::Current() {
  if (const std::optional<RuntimeHandle> handle = TryCurrent()) return *handle;
  internal::Misuse(
      "RuntimeHandle::Current was called outside a task. Get the handle in a "
      "task, or from Runtime::handle, and pass it along.");
}

std::optional<RuntimeHandle> RuntimeHandle::TryCurrent() {
  if (internal::current_scope == nullptr) return std::nullopt;
  return RuntimeHandle(internal::current_scope->executor->entrance());
}

}  // namespace pollen
