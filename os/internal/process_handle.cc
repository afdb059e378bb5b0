#include "pollen/os/internal/process_handle.h"

#include <fcntl.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/syscall.h>
#else
#include <sys/event.h>
#endif

#include <cerrno>
#include <csignal>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/future/status_macros.h"
#include "pollen/os/internal/descriptor_calls.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/sleep.h"
#include "pollen/reactors/wait_fd.h"

namespace pollen::internal {
namespace {

#ifdef __linux__

// P_PIDFD, which the C library names only from glibc 2.36.
constexpr int kByPidfd = 3;

Descriptor Watch(pid_t pid) {
  return OwnAboveStandard(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
}

// A sandbox may refuse either call on a pidfd, and Linux 5.3 cannot wait on
// one.

int Send(const Descriptor& watch, pid_t pid, int number) {
  if (watch) {
    const int result = static_cast<int>(
        ::syscall(SYS_pidfd_send_signal, watch.get(), number, nullptr, 0));
    if (result == 0 || errno == ESRCH) return result;
  }
  return ::kill(pid, number);
}

int WaitFor(const Descriptor& watch, pid_t pid, int options, siginfo_t& info) {
  if (watch) {
    const int result =
        ::waitid(static_cast<idtype_t>(kByPidfd), watch.get(), &info, options);
    if (result == 0 || errno == ECHILD) return result;
  }
  return ::waitid(P_PID, pid, &info, options);
}

#else

Descriptor Watch(pid_t pid) {
  Descriptor queue(::kqueue());
  struct kevent change{};
  EV_SET(&change, pid, EVFILT_PROC, EV_ADD, NOTE_EXIT, 0, nullptr);
  // It refuses a child that is already exiting.
  if (::kevent(queue.get(), &change, 1, nullptr, 0, nullptr) != 0) return {};
  ::fcntl(queue.get(), F_SETFD, FD_CLOEXEC);  // See IsStandardStream.
  return OwnAboveStandard(queue.Release());
}

int Send(const Descriptor& /*watch*/, pid_t pid, int number) {
  return ::kill(pid, number);
}

int WaitFor(const Descriptor& /*watch*/, pid_t pid, int options,
            siginfo_t& info) {
  return ::waitid(P_PID, pid, &info, options);
}

#endif

}  // namespace

ProcessHandle::ProcessHandle(pid_t pid, const std::string& program)
    : pid_(pid),
      name_(absl::StrCat("\"", program, "\" (process ", pid, ")")),
      watch_(Watch(pid)) {
  // If SIGCHLD is ignored, the child and its claim on the pid may be gone.
  const MutexLock lock(mutex_);
  HasEnded();
}

bool ProcessHandle::HasEnded() {
  if (end_.has_value()) return true;
  siginfo_t info{};
  if (WaitFor(watch_, pid_, WEXITED | WNOHANG, info) != 0) {
    const int error = errno;
    end_ = ErrnoStatus(
        error, absl::StrCat("wait for ", name_,
                            ": it has ended, but SIGCHLD is ignored or another "
                            "wait took its exit status"));
  } else if (info.si_code == CLD_EXITED) {
    end_ = ExitStatus::Exited(info.si_status & 0xff);  // BSD keeps more bits.
  } else if (info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED) {
    end_ = ExitStatus::Killed(info.si_status);
  }
  return end_.has_value();
}

absl::Status ProcessHandle::Signal(int number) {
  const MutexLock lock(mutex_);
  if (HasEnded() || Send(watch_, pid_, number) == 0 || errno == ESRCH) {
    return absl::OkStatus();
  }
  const int error = errno;
  return ErrnoStatus(error,
                     absl::StrCat("send signal ", number, " to ", name_));
}

absl::StatusOr<std::optional<ExitStatus>> ProcessHandle::TryWait() {
  const MutexLock lock(mutex_);
  HasEnded();
  if (!end_.has_value()) return std::nullopt;
  return *end_;
}

Async<absl::StatusOr<ExitStatus>> ProcessHandle::Wait() {
  for (bool can_watch = static_cast<bool>(watch_);; can_watch = false) {
    POLLEN_CO_ASSIGN_OR_RETURN(const std::optional<ExitStatus> end, TryWait());
    if (end.has_value()) co_return *end;
    // The watch fires once, and may be early: a debugger can hold the zombie.
    if (can_watch) {
      (co_await WaitFd(watch_.get(), Interest::kRead)).IgnoreError();
    } else {
      co_await Sleep(absl::Milliseconds(10));
    }
  }
}

}  // namespace pollen::internal
