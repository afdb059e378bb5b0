// A program that this one starts and talks to in lines, over the child's
// standard input and output. Its standard error is this program's.
//
// The child is killed when its ChildProcess is destroyed, and also when the
// thread that started it ends, however that happens.

#ifndef POLLEN_BENCH_CHILD_PROCESS_H_
#define POLLEN_BENCH_CHILD_PROCESS_H_

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::bench {

// A program, by path or on PATH, then its arguments.
using Command = std::vector<std::string>;

class ChildProcess {
 public:
  // A read fails once the child has been silent for `patience`.
  static absl::StatusOr<ChildProcess> Start(
      Command command, absl::Duration patience = absl::Seconds(30));

  ChildProcess(ChildProcess&& other) noexcept;
  ChildProcess& operator=(ChildProcess&&) = delete;
  ~ChildProcess();

  pid_t pid() const { return pid_; }

  absl::Status WriteLine(std::string_view line);

  // The next line, without its newline. If the child ends first, the error says
  // how it ended.
  absl::StatusOr<std::string> ReadLine();

  // Closes the child's input and waits for it to exit, which must be with
  // status 0. Gives the lines that had not been read.
  absl::StatusOr<std::vector<std::string>> Finish();

 private:
  ChildProcess(std::string name, pid_t pid, Descriptor socket)
      : name_(std::move(name)), pid_(pid), socket_(std::move(socket)) {}

  absl::Status Reap();

  std::string name_;
  pid_t pid_;  // 0 once reaped.
  Descriptor socket_;
  std::string unread_;
};

// Runs `command` to its end, which must be status 0, and gives its output.
absl::StatusOr<std::vector<std::string>> OutputOf(
    Command command, absl::Duration patience = absl::Seconds(30));

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_CHILD_PROCESS_H_
