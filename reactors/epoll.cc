#include "pollen/reactors/epoll.h"

#include <linux/time_types.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <ctime>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/poller.h"

namespace pollen {
namespace {

constexpr uint32_t kFailed = EPOLLERR | EPOLLHUP;
constexpr int kMaxEvents = 256;

#ifdef SYS_epoll_pwait2
constexpr int kEpollPwait2 = SYS_epoll_pwait2;
#else
constexpr int kEpollPwait2 = 441;  // Missing from headers before Linux 5.11.
#endif

int AddToEpoll(int epoll, int fd, uint32_t events, void* token) {
  epoll_event event{.events = events | EPOLLET, .data = {.ptr = token}};
  return ::epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0 ? 0 : errno;
}

class EpollPoller final : public Poller {
 public:
  EpollPoller(Descriptor epoll, Descriptor bell)
      : epoll_(std::move(epoll)), bell_(std::move(bell)) {}

  int Add(int fd, void* token) override {
    return AddToEpoll(epoll_.get(), fd,
                      EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLPRI, token);
  }

  void Remove(int fd) override {
    ::epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
  }

  void Wait(absl::Duration timeout, std::vector<Event>& events) override {
    const int count = Fetch(timeout);  // Negative if interrupted.
    for (int i = 0; i < count; ++i) {
      const uint32_t bits = fetched_[i].events;
      if (fetched_[i].data.ptr == nullptr) continue;  // The bell.
      events.push_back({
          .token = fetched_[i].data.ptr,
          .readable = (bits & (EPOLLIN | EPOLLRDHUP | EPOLLPRI | kFailed)) != 0,
          .writable = (bits & (EPOLLOUT | kFailed)) != 0,
          .exceptional = (bits & (EPOLLRDHUP | EPOLLPRI | kFailed)) != 0,
      });
    }
  }

  // Every write is a new edge, so the counter is never read.
  void Notify() override { ::eventfd_write(bell_.get(), 1); }

 private:
  int Fetch(absl::Duration timeout) {
    if (timeout == absl::InfiniteDuration()) return FetchMilliseconds(-1);
    if (timeout == absl::ZeroDuration()) return FetchMilliseconds(0);
    if (has_pwait2_) {
      const timespec exact = absl::ToTimespec(timeout);
      const __kernel_timespec limit{exact.tv_sec, exact.tv_nsec};
      const auto count = ::syscall(kEpollPwait2, epoll_.get(), fetched_.data(),
                                   kMaxEvents, &limit, nullptr, 0);
      has_pwait2_ = count >= 0 || (errno != ENOSYS && errno != EPERM);
      if (has_pwait2_) return static_cast<int>(count);
    }
    // Rounded up, or the last fraction of a millisecond would spin.
    const int64_t milliseconds =
        absl::ToInt64Milliseconds(absl::Ceil(timeout, absl::Milliseconds(1)));
    return FetchMilliseconds(
        static_cast<int>(std::min<int64_t>(milliseconds, INT_MAX)));
  }

  int FetchMilliseconds(int timeout) {
    return ::epoll_wait(epoll_.get(), fetched_.data(), kMaxEvents, timeout);
  }

  const Descriptor epoll_;
  const Descriptor bell_;
  bool has_pwait2_ = true;
  std::array<epoll_event, kMaxEvents> fetched_{};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Reactor>> Epoll::Create(
    Sharing /*sharing*/) const {
  Descriptor epoll(::epoll_create1(EPOLL_CLOEXEC));
  if (!epoll) return ErrnoStatus(errno, "epoll cannot start: epoll_create1");
  Descriptor bell(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  if (!bell) return ErrnoStatus(errno, "epoll cannot start: eventfd");
  if (const int error = AddToEpoll(epoll.get(), bell.get(), EPOLLIN, nullptr)) {
    return ErrnoStatus(error, "epoll cannot start: epoll_ctl");
  }
  return MakeReadinessReactor(
      kName, std::make_unique<EpollPoller>(std::move(epoll), std::move(bell)));
}

}  // namespace pollen
