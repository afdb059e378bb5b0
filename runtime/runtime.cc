#include "pollen/runtime/runtime.h"

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/status_macros.h"

namespace pollen {

absl::StatusOr<Runtime> Runtime::Assemble(
    std::string_view executor_name,
    absl::FunctionRef<
        absl::StatusOr<std::unique_ptr<Executor>>(const ReactorFactory&)>
        make_executor,
    const ReactorFactory& make_reactor) {
  Runtime runtime;
  runtime.executor_name_ = executor_name;
  const auto make_and_note = [&](Sharing sharing) {
    absl::StatusOr<std::unique_ptr<Reactor>> reactor = make_reactor(sharing);
    if (reactor.ok()) runtime.reactor_name_ = (*reactor)->name();
    return reactor;
  };
  POLLEN_ASSIGN_OR_RETURN(auto executor, make_executor(make_and_note));
  runtime.executor_.reset(executor.release());
  return runtime;
}

void Runtime::Ender::operator()(Executor* executor) const {
  executor->Shutdown();
  delete executor;
}

Executor& Runtime::executor() {
  if (executor_ == nullptr) {
    internal::Misuse(
        "a Runtime was used after it was moved from. Use its new owner.");
  }
  return *executor_;
}

}  // namespace pollen
