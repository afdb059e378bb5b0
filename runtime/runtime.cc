#include "pollen/runtime/runtime.h"

#include <memory>
#include <string_view>
#include <utility>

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
  POLLEN_ASSIGN_OR_RETURN(runtime.executor_, make_executor(make_and_note));
  return runtime;
}

Runtime& Runtime::operator=(Runtime&& other) noexcept {
  if (this == &other) return *this;
  End();
  executor_name_ = std::move(other.executor_name_);
  reactor_name_ = std::move(other.reactor_name_);
  executor_ = std::move(other.executor_);
  return *this;
}

// With executor_ still set, since tasks may call Spawn until they are gone.
void Runtime::End() {
  if (executor_ != nullptr) executor_->Shutdown();
}

Executor& Runtime::executor() {
  if (executor_ == nullptr) {
    internal::Misuse(
        "a Runtime was used after it was moved from. Use its new owner.");
  }
  return *executor_;
}

}  // namespace pollen
