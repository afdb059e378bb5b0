#include "pollen/os/standard_streams.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/poll_fn.h"
#include "pollen/net/byte_stream.h"
#include "pollen/os/internal/descriptor_calls.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/sleep.h"
#include "pollen/reactors/wait_fd.h"

namespace pollen {
namespace internal {
namespace {

constexpr std::array<std::string_view, 3> kOperations = {
    "read from standard input", "write to standard output",
    "write to standard error"};

// Keep this process's own streams from taking what another has just polled.
// Output and error share one, since they are often the same pipe. A holder may
// block, so these are only ever tried.
constinit Mutex polled_read;
constinit Mutex polled_write;

constexpr IoResult kLockIsHeld = INT_MIN;  // No errno.

// Opens a pipe or terminal again, non-blocking. Empty if that cannot be done.
Descriptor Reopen(int fd, int access) {
  const int flags = access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
#ifdef __linux__
  const std::string path = absl::StrCat("/proc/self/fd/", fd);
  Descriptor again = OwnAboveStandard(::open(path.c_str(), flags));
  // /dev/ptmx and /dev/tty may lead to another terminal this time.
  const auto terminal = [](int candidate) {
    unsigned int device = 0;
    ::ioctl(candidate, TIOCGDEV, &device);
    return device;
  };
  if (terminal(again.get()) != terminal(fd)) return {};
  return again;
#else
  // Here /dev/fd only duplicates, so a pipe cannot be opened again.
#ifdef __FreeBSD__
  if (::ioctl(fd, TIOCPTMASTER) == 0) return {};  // It has its slave's name.
#endif
  std::array<char, PATH_MAX> path{};
  if (::ttyname_r(fd, path.data(), path.size()) != 0) return {};
  return OwnAboveStandard(::open(path.data(), flags));
#endif
}

Poll<void> TakeTurn(Context& cx) {
  if (cx.ShouldYield()) return Pending();
  cx.Spend(Source::kBudgetPerOperation);
  return Ready();
}

}  // namespace

StandardStream::StandardStream(int number)
    : number_(number), method_(ChooseMethod()) {}

StandardStream::Method StandardStream::ChooseMethod() {
  struct stat file{};
  if (!IsStandardStream(number_) || ::fstat(number_, &file) != 0) {
    return Method::kClosed;
  }
  const int access = ::fcntl(number_, F_GETFL) & O_ACCMODE;
  // The call fails at once on a stream that is open only the other way.
  if (access == (reads() ? O_WRONLY : O_RDONLY)) return Method::kPlain;
  if (S_ISFIFO(file.st_mode) || ::isatty(number_) != 0) {
    reopened_ = Reopen(number_, reads() ? O_RDONLY : O_WRONLY);
    return reopened_ ? Method::kPlain : Method::kPollFirst;
  }
  if (S_ISSOCK(file.st_mode)) {
#ifdef __APPLE__
    return Method::kPollFirst;  // Its send disregards MSG_DONTWAIT.
#else
    return Method::kDontWait;
#endif
  }
  return S_ISCHR(file.st_mode) ? Method::kPollFirst : Method::kPlain;
}

IoResult StandardStream::Attempt(std::span<char> buffer,
                                 std::string_view bytes) const {
  if (method_ == Method::kPlain) {
    return reads() ? ReadSome(fd(), buffer) : WriteSome(fd(), bytes);
  }
  if (method_ == Method::kDontWait) {
    const IoResult result =
        reads() ? ::recv(fd(), buffer.data(), buffer.size(), MSG_DONTWAIT)
                : ::send(fd(), bytes.data(), bytes.size(),
                         MSG_DONTWAIT | MSG_NOSIGNAL);
    return result < 0 ? -errno : result;
  }
  Mutex& mutex = reads() ? polled_read : polled_write;
  if (!mutex.TryLock()) return kLockIsHeld;
  pollfd entry{.fd = fd(),
               .events = static_cast<short>(reads() ? POLLIN : POLLOUT),
               .revents = 0};
  IoResult result = kWouldBlock;
  if (::poll(&entry, 1, 0) > 0) {
    // A pipe that is ready has room for PIPE_BUF bytes, and perhaps no more.
    result = reads() ? ReadSome(fd(), buffer)
                     : WriteSome(fd(), bytes.substr(0, PIPE_BUF));
  }
  mutex.Unlock();
  return result;
}

Async<absl::StatusOr<size_t>> StandardStream::Transfer(
    std::span<char> buffer, std::string_view bytes) const {
  co_await PollFn(TakeTurn);
  if (buffer.empty() && bytes.empty()) co_return 0;
  if (method_ == Method::kClosed) {
    co_return ErrnoStatus(EBADF,
                          absl::StrCat(kOperations[number_],
                                       ", which is closed or close-on-exec"));
  }
  while (true) {
    const IoResult result = Attempt(buffer, bytes);
    if (result >= 0) co_return result;
    if (result == kLockIsHeld) {
      co_await Sleep(absl::Milliseconds(1));
    } else if (result != kWouldBlock) {
      co_return ErrnoStatus(static_cast<int>(-result), kOperations[number_]);
    }
    const absl::StatusOr<Readiness> waited =
        co_await WaitFd(fd(), reads() ? Interest::kRead : Interest::kWrite);
    // macOS cannot poll some terminals.
    if (!waited.ok()) co_await Sleep(absl::Milliseconds(10));
  }
}

}  // namespace internal

Async<absl::Status> StandardWriter::WriteAll(std::string_view bytes) {
  return internal::WriteAllByWrites(*this, bytes);
}

}  // namespace pollen
