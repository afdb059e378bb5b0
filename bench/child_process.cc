#include "pollen/bench/child_process.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::bench {
namespace {

[[noreturn]] void Exec(pid_t parent, int socket, char* const* argv) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The parent may have died before the line above.
  if (getppid() == parent) {
    dup2(socket, STDIN_FILENO);
    dup2(socket, STDOUT_FILENO);
    execvp(argv[0], argv);
    std::perror(argv[0]);
  }
  _exit(127);
}

}  // namespace

absl::StatusOr<ChildProcess> ChildProcess::Start(Command command,
                                                 absl::Duration patience) {
  // A socket, unlike a pipe, has a read timeout and can refuse SIGPIPE.
  std::array<int, 2> ends;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::ErrnoToStatus(errno, "socketpair");
  }
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const timeval timeout = absl::ToTimeval(patience);
  setsockopt(ours.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);

  std::vector<char*> argv;
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);
  const pid_t parent = getpid();
  const pid_t pid = fork();
  if (pid < 0) return absl::ErrnoToStatus(errno, "fork");
  if (pid == 0) Exec(parent, theirs.get(), argv.data());
  const std::string& path = command.front();
  return ChildProcess(path.substr(path.rfind('/') + 1), pid, std::move(ours));
}

ChildProcess::ChildProcess(ChildProcess&& other) noexcept
    : name_(std::move(other.name_)),
      pid_(std::exchange(other.pid_, 0)),
      socket_(std::move(other.socket_)),
      unread_(std::move(other.unread_)) {}

ChildProcess::~ChildProcess() {
  if (pid_ == 0) return;
  kill(pid_, SIGKILL);
  Reap().IgnoreError();
}

absl::Status ChildProcess::WriteLine(std::string_view line) {
  const std::string text = absl::StrCat(line, "\n");
  if (send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL) < 0) {
    return absl::ErrnoToStatus(errno, absl::StrCat("writing to ", name_));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ChildProcess::ReadLine() {
  size_t end;
  while ((end = unread_.find('\n')) == std::string::npos) {
    std::array<char, 4096> buffer;
    const ssize_t size = read(socket_.get(), buffer.data(), buffer.size());
    if (size > 0) {
      unread_.append(buffer.data(), size);
    } else if (size < 0 && errno == EAGAIN) {
      return absl::DeadlineExceededError(
          absl::StrCat(name_, " stopped answering"));
    } else if (size == 0 || errno != EINTR) {
      if (absl::Status status = Reap(); !status.ok()) return status;
      return absl::OutOfRangeError(absl::StrCat(name_, " ended early"));
    }
  }
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

absl::StatusOr<std::vector<std::string>> ChildProcess::Finish() {
  shutdown(socket_.get(), SHUT_WR);
  std::vector<std::string> lines;
  while (true) {
    absl::StatusOr<std::string> line = ReadLine();
    if (absl::IsOutOfRange(line.status())) return lines;
    if (!line.ok()) return line.status();
    lines.push_back(*std::move(line));
  }
}

absl::Status ChildProcess::Reap() {
  if (pid_ == 0) return absl::OkStatus();
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  if (status == 0) return absl::OkStatus();
  return absl::AbortedError(
      WIFEXITED(status)
          ? absl::StrCat(name_, " exited with status ", WEXITSTATUS(status))
          : absl::StrCat(name_, " died of signal ", WTERMSIG(status)));
}

absl::StatusOr<std::vector<std::string>> OutputOf(Command command,
                                                  absl::Duration patience) {
  absl::StatusOr<ChildProcess> child =
      ChildProcess::Start(std::move(command), patience);
  if (!child.ok()) return child.status();
  return child->Finish();
}

}  // namespace pollen::bench
