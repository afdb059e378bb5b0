// poll(2) alone says what is ready, so every reactor gives the same answers.
// The reactor only says when to look again. It watches a duplicate, because
// epoll and kqueue take a number only once, and io_uring may use one after the
// future has gone.

#include "pollen/reactors/wait_fd.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/reactor.h"

namespace pollen {
namespace {

constexpr absl::Duration kRetry = absl::Milliseconds(10);

std::string Operation(int fd) {
  return absl::StrCat("wait for descriptor ", fd);
}

// Empty if `fd` is not ready.
std::optional<WaitFdFuture::Output> Look(int fd, Interest interest) {
  // poll(2) would pass over it in silence.
  if (fd < 0) return ErrnoStatus(EBADF, Operation(fd));
  const int in = Includes(interest, Direction::kRead) ? POLLIN : 0;
  const int out = Includes(interest, Direction::kWrite) ? POLLOUT : 0;
  pollfd entry{.fd = fd, .events = static_cast<short>(in | out), .revents = 0};
  while (::poll(&entry, 1, 0) < 0) {
    const int error = errno;
    if (error != EINTR && error != EAGAIN) {
      return ErrnoStatus(error, Operation(fd));
    }
  }
  if ((entry.revents & POLLNVAL) != 0) return ErrnoStatus(EBADF, Operation(fd));
  const bool failed = (entry.revents & (POLLERR | POLLHUP)) != 0;
  const int ready = failed ? entry.events : entry.revents & entry.events;
  if (ready == 0) return std::nullopt;
  return Readiness{.readable = (ready & POLLIN) != 0,
                   .writable = (ready & POLLOUT) != 0};
}

}  // namespace

WaitFdFuture::WaitFdFuture(WaitFdFuture&& other) noexcept
    : fd_(other.fd_), interest_(other.interest_), stage_(other.stage_) {
  if (stage_ == Stage::kWaiting) internal::MovedAfterPoll("WaitFd");
}

Poll<WaitFdFuture::Output> WaitFdFuture::poll(Context& cx) {
  if (stage_ == Stage::kFinished) internal::PolledAfterReady("WaitFd");
  stage_ = Stage::kWaiting;
  Reactor& reactor = Driver::Of(cx).reactor();
  std::optional<Output> outcome;
  const auto look = [&] {
    outcome = Look(fd_, interest_);
    return outcome.has_value();
  };

  const bool opening = source_ == nullptr;
  if (opening) {
    if (cx.ShouldYield()) return Pending();
    if (look()) {
      cx.Spend(Source::kBudgetPerOperation);
      return Finish(*std::move(outcome));
    }
    // Never in the place of a standard stream that the program has closed.
    Descriptor duplicate(::fcntl(fd_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    if (!duplicate) return RetryLater(cx);
    retry_.reset();
    source_ = reactor.Open(std::move(duplicate), Protocol::kOther);
  }

  // A new source reports whatever has become ready since the look above.
  const Poll<IoResult> result = source_->PollReadiness(
      cx, waiter_, interest_, [&] { return !opening && look(); });
  if (result.is_pending()) return Pending();
  source_.reset();
  if (outcome.has_value()) return Finish(*std::move(outcome));
  if (*result != kRuntimeEnded) return RetryLater(cx);
  return Finish(absl::FailedPreconditionError(absl::StrCat(
      Operation(fd_), ": the runtime in which the wait began has ended")));
}

Poll<WaitFdFuture::Output> WaitFdFuture::RetryLater(Context& cx) {
  if (retry_.emplace(kRetry).poll(cx).is_ready()) cx.WakeSelf();
  return Pending();
}

Poll<WaitFdFuture::Output> WaitFdFuture::Finish(Output outcome) {
  stage_ = Stage::kFinished;
  retry_.reset();
  return Ready(std::move(outcome));
}

}  // namespace pollen
