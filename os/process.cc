#include "pollen/os/process.h"

#include <sys/types.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/join.h"
#include "pollen/future/select.h"
#include "pollen/future/status_macros.h"
#include "pollen/future/yield.h"
#include "pollen/net/byte_stream.h"
#include "pollen/os/internal/launch.h"
#include "pollen/os/internal/process_handle.h"
#include "pollen/os/internal/reaper.h"
#include "pollen/reactors/errno_status.h"

namespace pollen {
namespace {

using Kind = Redirect::Kind;

template <typename End>
End& Piped(std::optional<End>& end) {
  if (!end.has_value()) {
    internal::Misuse(
        "a Child was asked for a stream that is not piped. Set that member of "
        "its Command to Redirect::Pipe().");
  }
  return *end;
}

// Finishes only on an error, so that a Select ends it with the child: whoever
// has inherited the other end may never read.
Async<absl::Status> Feed(std::optional<PipeWriter> pipe, std::string input) {
  if (pipe.has_value()) {
    absl::Status written = co_await pipe->WriteAll(input);
    if (!written.ok() && ErrnoOf(written) != EPIPE) co_return written;
    pipe.reset();
  }
  co_await Never();
  co_return absl::OkStatus();
}

Async<absl::StatusOr<std::string>> Collect(PipeReader* pipe, size_t limit,
                                           std::string name) {
  if (pipe == nullptr) co_return "";
  absl::StatusOr<std::string> text = co_await ReadToEnd(*pipe, limit);
  if (absl::IsResourceExhausted(text.status()) && ErrnoOf(text.status()) == 0) {
    co_return internal::OverLimit(name, limit);
  }
  co_return text;
}

// Gives whether the stream is piped.
bool PipeByDefault(Redirect& redirect) {
  if (redirect.kind() == Kind::kDefault) redirect = Redirect::Pipe();
  return redirect.kind() == Kind::kPipe;
}

}  // namespace

struct Child::State {
  ~State() {
    if (process == nullptr) return;
    if (!detached) process->Signal(SIGKILL).IgnoreError();
    internal::Abandon(std::move(process));
  }

  std::unique_ptr<internal::ProcessHandle> process;
  internal::ChildPipes pipes;
  bool detached = false;
};

absl::StatusOr<Child> Child::Start(Command command) {
  // A parameter would keep its descriptors until the caller's expression ends.
  const Command owned = std::move(command);
  internal::ResumeReaping();
  auto state = std::make_unique<State>();
  POLLEN_ASSIGN_OR_RETURN(const pid_t pid,
                          internal::Launch(owned, state->pipes));
  state->process =
      std::make_unique<internal::ProcessHandle>(pid, owned.program);
  return Child(std::move(state));
}

Child::Child(std::unique_ptr<State> state) : state_(std::move(state)) {}
Child::Child(Child&&) noexcept = default;
Child& Child::operator=(Child&&) noexcept = default;
Child::~Child() = default;

Child::State& Child::state() const {
  if (state_ == nullptr) {
    internal::Misuse(
        "a Child was used after it was moved from. Use its new owner.");
  }
  return *state_;
}

pid_t Child::pid() const { return state().process->pid(); }

PipeWriter& Child::input() { return Piped(state().pipes.input); }
PipeReader& Child::output() { return Piped(state().pipes.output); }
PipeReader& Child::error() { return Piped(state().pipes.error); }

Async<absl::StatusOr<ExitStatus>> Child::Wait() {
  return state().process->Wait();
}

absl::StatusOr<std::optional<ExitStatus>> Child::TryWait() {
  return state().process->TryWait();
}

absl::Status Child::Signal(int number) {
  return state().process->Signal(number);
}

void Child::Detach() && {
  state().detached = true;
  state_.reset();
}

Async<absl::StatusOr<CommandResult>> RunCommand(Command command,
                                                std::string input,
                                                size_t limit) {
  const std::string name = absl::StrCat("\"", command.program, "\"");
  const bool feeds = PipeByDefault(command.input);
  const bool keeps_output = PipeByDefault(command.output);
  const bool keeps_error = PipeByDefault(command.error);
  if (!feeds && !input.empty()) {
    co_return absl::InvalidArgumentError(absl::StrCat(
        "run ", name, ": input was given, but Command::input is not a pipe"));
  }
  POLLEN_CO_ASSIGN_OR_RETURN(Child child, Child::Start(std::move(command)));
  std::optional<PipeWriter> feed;
  if (feeds) feed = std::move(child.input());

  auto ending = TryJoin(Collect(keeps_output ? &child.output() : nullptr, limit,
                                absl::StrCat("the standard output of ", name)),
                        Collect(keeps_error ? &child.error() : nullptr, limit,
                                absl::StrCat("the standard error of ", name)),
                        child.Wait());
  auto first = co_await Select(Feed(std::move(feed), std::move(input)),
                               std::move(ending));
  if (first.index() == 0) co_return std::get<0>(first);
  POLLEN_CO_ASSIGN_OR_RETURN(auto ended, std::get<1>(std::move(first)));
  auto& [output, error, status] = ended;
  co_return CommandResult{status, std::move(output), std::move(error)};
}

}  // namespace pollen
