// Choosing an executor and a reactor by name. This links every built-in one;
// Runtime::Create links only those it is given.
//
// Names ignore letter case, dashes, underscores and white space, so "IO-URING"
// is "io_uring". Any thread may call these functions.

#ifndef POLLEN_RUNTIME_BY_NAME_H_
#define POLLEN_RUNTIME_BY_NAME_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/reactors/reactor.h"
#include "pollen/runtime/runtime.h"

namespace pollen {

struct RuntimeOptions {
  std::string executor = "work_stealing";
  std::string reactor = "auto";

  // Workers. Zero means one for each processor that the process may use.
  // single_thread always has one.
  int threads = 0;

  // How long an idle thread polls for events before going to sleep.
  absl::Duration spin = absl::ZeroDuration();

  // The most threads that SpawnBlocking may use at once. Zero means 512.
  int blocking_threads = 0;
};

// An unknown name gives an error that lists the choices, and a reactor that
// cannot start one that says why.
absl::StatusOr<Runtime> MakeRuntime(const RuntimeOptions& options = {});

// The built-in names, then those that were registered. "auto" is left out.
std::vector<std::string> ExecutorNames();
std::vector<std::string> ReactorNames();

namespace internal {

using RuntimeMaker = std::function<absl::StatusOr<Runtime>(
    const RuntimeOptions&, const ReactorFactory&)>;

absl::Status AddExecutor(std::string_view name, RuntimeMaker make);
absl::Status AddReactor(std::string_view name, ReactorFactory make);

template <ExecutorChoice E>
RuntimeMaker MakerFor(E choice) {
  return [choice](const RuntimeOptions& options, const ReactorFactory& make) {
    E configured = choice;
    if constexpr (requires { configured.threads; }) {
      configured.threads = options.threads;
    }
    if constexpr (requires { configured.spin; }) configured.spin = options.spin;
    return Runtime::Create(configured, make);
  };
}

template <ReactorChoice R>
ReactorFactory FactoryFor(R choice) {
  return [choice](Sharing sharing) { return choice.Create(sharing); };
}

}  // namespace internal

// Make your own executor or reactor available under its kName, for the rest of
// the process. An executor's `threads` and `spin` members, if it has them, are
// set from the options. A name that is taken gives kAlreadyExists.
template <ExecutorChoice E>
absl::Status RegisterExecutor(const E& choice) {
  return internal::AddExecutor(choice.kName, internal::MakerFor(choice));
}

template <ReactorChoice R>
absl::Status RegisterReactor(const R& choice) {
  return internal::AddReactor(choice.kName, internal::FactoryFor(choice));
}

}  // namespace pollen

#endif  // POLLEN_RUNTIME_BY_NAME_H_
