// Child processes, started from an argument vector with no shell.
//
//   Command sort{.program = "sort", .arguments = {"-u"}};
//   POLLEN_CO_ASSIGN_OR_RETURN(CommandResult result,
//                              co_await RunCommand(sort, lines));
//   if (result.status.success()) Use(result.output);
//
// A child starts with no signal blocked, SIGPIPE and SIGCHLD at their defaults,
// and blocking pipes. It gets descriptors 0, 1 and 2 only; on Linux without
// glibc 2.34, or with neither close_range nor /proc, also those that the
// program has not marked close-on-exec.
//
// SIGCHLD and the program's other children are left alone. If the program
// ignores SIGCHLD or reaps the child itself, Wait still returns when the child
// ends, with an error that keeps ECHILD. In a program that runs as PID 1, the
// grandchildren that it inherits are not reaped: run it under an init.
//
// Threads: a Child can be started and dropped outside a runtime, and awaited in
// any. Any thread may call Signal, Kill and TryWait, also during a Wait. To
// write from another task than the one that waits, move input() out first.
// Lifetime: it must outlive its futures, unmoved. Dropping it sends SIGKILL to
// the child, though not to the child's own children, and does not wait: one
// thread reaps all such children, and ends when none is left.

#ifndef POLLEN_OS_PROCESS_H_
#define POLLEN_OS_PROCESS_H_

#include <sys/types.h>

#include <csignal>  // IWYU pragma: export
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/os/command.h"      // IWYU pragma: export
#include "pollen/os/exit_status.h"  // IWYU pragma: export
#include "pollen/os/pipe.h"         // IWYU pragma: export

namespace pollen {

class Child {
 public:
  // Holds the calling thread until the system has loaded the program.
  static absl::StatusOr<Child> Start(Command command);

  Child(Child&&) noexcept;
  Child& operator=(Child&&) noexcept;
  ~Child();

  pid_t pid() const;

  // Each is there only if the Command asked for Redirect::Pipe(). Move one out
  // to keep it apart from the Child.
  PipeWriter& input();
  PipeReader& output();
  PipeReader& error();

  // Gives how the child ended; every later call gives the same. It closes no
  // pipe: call input().Close() when done writing, or the child may wait for
  // more. A child that fills a piped output ends only once that is read.
  // If dropped: the child runs on, and Wait can be called again.
  Async<absl::StatusOr<ExitStatus>> Wait();

  // Answers at once, with std::nullopt while the child runs.
  absl::StatusOr<std::optional<ExitStatus>> TryWait();

  // Once the child has ended these do nothing, so they never reach a process
  // that has been given its pid.
  absl::Status Signal(int number);
  absl::Status Kill() { return Signal(SIGKILL); }

  // Closes the pipes and lets the child run on. It is reaped when it ends.
  void Detach() &&;

 private:
  struct State;

  explicit Child(std::unique_ptr<State> state);
  State& state() const;

  std::unique_ptr<State> state_;
};

struct CommandResult {
  ExitStatus status;
  std::string output;  // Empty if the Command sends it elsewhere.
  std::string error;
};

inline constexpr size_t kDefaultOutputLimit = size_t{64} << 20;

// Starts `command`, and feeds it `input` while collecting its output and error.
// It finishes when the child has ended and both pipes have closed, which the
// child's own children can delay. A child that fails, or leaves input unread,
// is no error: look at `status`.
//
// As soon as the output or the error is over `limit` bytes, it kills the child
// and gives kResourceExhausted.
// If dropped: the child is killed, and what it wrote is lost.
Async<absl::StatusOr<CommandResult>> RunCommand(
    Command command, std::string input = {},
    size_t limit = kDefaultOutputLimit);

}  // namespace pollen

#endif  // POLLEN_OS_PROCESS_H_
