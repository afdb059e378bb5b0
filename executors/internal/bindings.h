// The values of the task-locals that are set, as an immutable list. Setting one
// makes a new list, so handing them all to a child copies one pointer.

#ifndef POLLEN_EXECUTORS_INTERNAL_BINDINGS_H_
#define POLLEN_EXECUTORS_INTERNAL_BINDINGS_H_

#include <memory>
#include <vector>

#include "absl/cleanup/cleanup.h"

namespace pollen::internal {

struct Binding {
  const void* key;
  std::shared_ptr<const void> value;
};

using Bindings = std::shared_ptr<const std::vector<Binding>>;

// Those of the running task, or else of the calling thread. Do not keep the
// reference across a suspension.
[[gnu::noinline]] Bindings& CurrentBindings();

// Null if `key` has no value.
const void* FindBinding(const void* key);

// The current bindings, with `binding` in the place of any for its key.
Bindings CurrentBindingsWith(Binding binding);

// Makes `bindings` the current ones until the result is destroyed.
inline auto SwapIn(Bindings& bindings) {
  Bindings& current = CurrentBindings();
  current.swap(bindings);
  return absl::Cleanup([&current, &bindings] { current.swap(bindings); });
}

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_INTERNAL_BINDINGS_H_
