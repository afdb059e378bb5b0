#include "pollen/examples/custom_reactor/poll_reactor.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/poller.h"

namespace examples {
namespace {

using pollen::Descriptor;

// Rounded up, or the last fraction of a millisecond would spin.
int Milliseconds(absl::Duration timeout) {
  const int64_t milliseconds =
      absl::ToInt64Milliseconds(absl::Ceil(timeout, absl::Milliseconds(1)));
  return milliseconds > INT_MAX ? -1 : static_cast<int>(milliseconds);
}

// poll(2) is level-triggered, so a direction is watched only from Arm until it
// has been reported.
class PollPoller final : public pollen::Poller {
 public:
  PollPoller(Descriptor bell, Descriptor ringer)
      : bell_(std::move(bell)), ringer_(std::move(ringer)) {}

  int Add(int fd, void* token) override {
    const std::lock_guard lock(mutex_);
    watches_[fd] = {.token = token};
    return 0;
  }

  void Arm(int fd, pollen::Direction direction) override {
    const std::lock_guard lock(mutex_);
    watches_[fd].armed |=
        direction == pollen::Direction::kRead ? POLLIN : POLLOUT;
    if (polling_) Notify();  // It has the old list.
  }

  // poll(2) keeps the sockets in its list open, so this sees it return.
  void Remove(int fd) override {
    std::unique_lock lock(mutex_);
    watches_.erase(fd);
    if (!polling_) return;
    Notify();
    returned_.wait(lock, [&, before = returns_] { return returns_ != before; });
  }

  void Wait(absl::Duration timeout, std::vector<Event>& events) override {
    std::unique_lock lock(mutex_);
    polled_ = {{bell_.get(), POLLIN, 0}};
    for (const auto& [fd, watch] : watches_) {
      if (watch.armed != 0) polled_.push_back({fd, watch.armed, 0});
    }
    polling_ = true;
    lock.unlock();
    ::poll(polled_.data(), polled_.size(), Milliseconds(timeout));
    lock.lock();
    polling_ = false;
    ++returns_;
    returned_.notify_all();

    if (polled_.front().revents != 0) SilenceBell();
    for (const pollfd& result : polled_) {
      if (result.revents != 0) Report(result, events);
    }
  }

  // A full pipe refuses the byte, but is ringing already.
  void Notify() override {
    [[maybe_unused]] const auto written = ::write(ringer_.get(), "!", 1);
  }

 private:
  struct Watch {
    void* token = nullptr;
    short armed = 0;
  };

  void SilenceBell() {
    std::array<char, 256> rings;
    [[maybe_unused]] const auto count =
        ::read(bell_.get(), rings.data(), rings.size());
  }

  // If the number has been reused meanwhile, the event is merely spurious.
  void Report(const pollfd& result, std::vector<Event>& events) {
    const auto found = watches_.find(result.fd);
    if (found == watches_.end()) return;
    const bool failed = (result.revents & (POLLERR | POLLHUP | POLLNVAL)) != 0;
    const int ready = failed ? POLLIN | POLLOUT : result.revents;
    Watch& watch = found->second;
    watch.armed = static_cast<short>(watch.armed & ~ready);
    events.push_back({.token = watch.token,
                      .readable = (ready & POLLIN) != 0,
                      .writable = (ready & POLLOUT) != 0,
                      .exceptional = false});
  }

  const Descriptor bell_;       // A pipe's reading end.
  const Descriptor ringer_;     // Its writing end.
  std::vector<pollfd> polled_;  // Only Wait uses it.

  std::mutex mutex_;  // Guards the rest.
  std::map<int, Watch> watches_;
  bool polling_ = false;
  uint64_t returns_ = 0;
  std::condition_variable returned_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<pollen::Reactor>> PollReactor::Create(
    pollen::Sharing /*sharing*/) const {
  std::array<int, 2> ends{};
  if (::pipe(ends.data()) != 0) {
    return pollen::ErrnoStatus(errno, "poll cannot start: pipe");
  }
  for (const int end : ends) {
    ::fcntl(end, F_SETFD, FD_CLOEXEC);
    ::fcntl(end, F_SETFL, O_NONBLOCK);
  }
  return pollen::MakeReadinessReactor(
      kName,
      std::make_unique<PollPoller>(Descriptor(ends[0]), Descriptor(ends[1])));
}

}  // namespace examples
