#include "pollen/os/internal/descriptor_calls.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstddef>
#include <ctime>
#include <span>
#include <string_view>

#include "absl/status/statusor.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::internal {
namespace {

// macOS refuses a larger count outright.
constexpr size_t kMaxTransfer = INT_MAX;

template <typename Call>
IoResult Uninterrupted(Call call) {
  while (true) {
    const IoResult result = call();
    if (result >= 0) return result;
    if (errno != EINTR) return -errno;
  }
}

IoResult Write(int fd, std::string_view bytes) {
  bytes = bytes.substr(0, kMaxTransfer);
  return Uninterrupted([&] { return ::write(fd, bytes.data(), bytes.size()); });
}

}  // namespace

Descriptor Duplicate(int fd) {
  return Descriptor(::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

Descriptor OwnAboveStandard(int fd) {
  Descriptor owned(fd);
  if (!owned || fd > STDERR_FILENO) return owned;
  return Duplicate(fd);
}

bool IsStandardStream(int fd) { return ::fcntl(fd, F_GETFD) == 0; }

absl::StatusOr<PipeDescriptors> OpenPipe() {
  std::array<int, 2> ends = {-1, -1};
#ifdef __APPLE__
  if (::pipe(ends.data()) != 0) return ErrnoStatus(errno, "make a pipe");
  for (const int end : ends) ::fcntl(end, F_SETFD, FD_CLOEXEC);
#else
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    return ErrnoStatus(errno, "make a pipe");
  }
#endif
  PipeDescriptors pipe{OwnAboveStandard(ends[0]), OwnAboveStandard(ends[1])};
  if (!pipe.reader || !pipe.writer) return ErrnoStatus(errno, "make a pipe");
  return pipe;
}

IoResult SetNonBlocking(int fd, bool on) {
  int value = on ? 1 : 0;
  return ::ioctl(fd, FIONBIO, &value) == 0 ? 0 : -errno;
}

IoResult ReadSome(int fd, std::span<char> buffer) {
  const size_t size = std::min(buffer.size(), kMaxTransfer);
  return Uninterrupted([&] { return ::read(fd, buffer.data(), size); });
}

#ifdef __APPLE__

// macOS sends SIGPIPE to the whole process, so one thread's mask is no use. The
// flag is put back because other programs may share it.
IoResult WriteSome(int fd, std::string_view bytes) {
  const int before = ::fcntl(fd, F_GETNOSIGPIPE);
  ::fcntl(fd, F_SETNOSIGPIPE, 1);
  const IoResult result = Write(fd, bytes);
  if (before == 0) ::fcntl(fd, F_SETNOSIGPIPE, 0);
  return result;
}

#else

// The signal goes to the writing thread, which holds it back and then takes it.
IoResult WriteSome(int fd, std::string_view bytes) {
  const auto is_pending = [] {
    sigset_t pending;
    return ::sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
  };
  sigset_t sigpipe;
  sigemptyset(&sigpipe);
  sigaddset(&sigpipe, SIGPIPE);
  sigset_t mask;
  ::pthread_sigmask(SIG_BLOCK, &sigpipe, &mask);
  const bool was_blocked = sigismember(&mask, SIGPIPE) == 1;
  const bool was_pending = was_blocked && is_pending();

  const IoResult result = Write(fd, bytes);
  if (result == -EPIPE) {
    const timespec no_wait{};
    Uninterrupted([&] { return ::sigtimedwait(&sigpipe, nullptr, &no_wait); });
    // An earlier one for this thread has merged with ours.
    if (was_pending && !is_pending()) ::raise(SIGPIPE);
  }
  if (!was_blocked) ::pthread_sigmask(SIG_UNBLOCK, &sigpipe, nullptr);
  return result;
}

#endif

}  // namespace pollen::internal
