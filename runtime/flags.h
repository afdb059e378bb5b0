// Command-line flags that choose the runtime: --pollen_executor,
// --pollen_reactor, --pollen_threads and --pollen_spin. Only a program that
// depends on //runtime:flags has them. Call these after absl::ParseCommandLine,
// from any thread.

#ifndef POLLEN_RUNTIME_FLAGS_H_
#define POLLEN_RUNTIME_FLAGS_H_

#include "absl/status/statusor.h"
#include "pollen/runtime/by_name.h"
#include "pollen/runtime/runtime.h"

namespace pollen {

RuntimeOptions RuntimeOptionsFromFlags();

absl::StatusOr<Runtime> MakeRuntimeFromFlags();

}  // namespace pollen

#endif  // POLLEN_RUNTIME_FLAGS_H_
