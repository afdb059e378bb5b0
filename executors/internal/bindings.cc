#include "pollen/executors/internal/bindings.h"

#include <memory>
#include <utility>
#include <vector>

#include "pollen/executors/internal/scope.h"
#include "pollen/executors/task.h"

namespace pollen::internal {

Bindings& CurrentBindings() {
  if (current_scope != nullptr && current_scope->task != nullptr) {
    return current_scope->task->bindings_;
  }
  static thread_local Bindings of_thread;
  return of_thread;
}

const void* FindBinding(const void* key) {
  const Bindings& bindings = CurrentBindings();
  if (bindings == nullptr) return nullptr;
  for (const Binding& binding : *bindings) {
    if (binding.key == key) return binding.value.get();
  }
  return nullptr;
}

Bindings CurrentBindingsWith(Binding binding) {
  std::vector<Binding> all;
  if (const Bindings& current = CurrentBindings()) all = *current;
  std::erase_if(all,
                [&](const Binding& old) { return old.key == binding.key; });
  all.push_back(std::move(binding));
  return std::make_shared<const std::vector<Binding>>(std::move(all));
}

}  // namespace pollen::internal
