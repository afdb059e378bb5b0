#include "pollen/reactors/kqueue.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <ctime>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/kqueue/event_queue.h"
#include "pollen/reactors/poller.h"

namespace pollen {
namespace {

using internal::EventQueue;
using internal::Kevent;

constexpr int kMaxEvents = 256;

// macOS rejects a very long timeout.
constexpr absl::Duration kLongestWait = absl::Hours(24);

// The fields are set by name because their order and number differ by system.
Kevent Change(uintptr_t ident, int16_t filter, uint16_t flags) {
  Kevent change{};
  change.ident = ident;
  change.filter = filter;
  change.flags = flags;
  return change;
}

int ChangeBothDirections(EventQueue& queue, int fd, uint16_t flags,
                         void* token) {
  std::array changes = {Change(fd, EVFILT_READ, flags),
                        Change(fd, EVFILT_WRITE, flags)};
  for (Kevent& change : changes) change.udata = token;
  return queue.Apply(changes);
}

int ChangeBell(EventQueue& queue, uint16_t flags, uint32_t note) {
  Kevent change = Change(0, EVFILT_USER, flags);
  change.fflags = note;
  return queue.Apply({&change, 1});
}

class KqueuePoller final : public Poller {
 public:
  explicit KqueuePoller(std::unique_ptr<EventQueue> queue)
      : queue_(std::move(queue)) {}

  int Add(int fd, void* token) override {
    const int error =
        ChangeBothDirections(*queue_, fd, EV_ADD | EV_CLEAR, token);
    if (error != 0) Remove(fd);  // The first direction may have been added.
    return error;
  }

  void Remove(int fd) override {
    ChangeBothDirections(*queue_, fd, EV_DELETE, nullptr);
  }

  void Wait(absl::Duration timeout, std::vector<Event>& events) override {
    const timespec limit = absl::ToTimespec(std::min(timeout, kLongestWait));
    const bool forever = timeout == absl::InfiniteDuration();
    for (const Kevent& event :
         queue_->Fetch(fetched_, forever ? nullptr : &limit)) {
      if (event.filter == EVFILT_USER) continue;  // The bell.
      // An error or a hang-up raises both filters. Urgent data, which cuts a
      // read short, has no portable flag, so any event may be exceptional.
      events.push_back({.token = event.udata,
                        .readable = event.filter == EVFILT_READ,
                        .writable = event.filter == EVFILT_WRITE,
                        .exceptional = true});
    }
  }

  void Notify() override { ChangeBell(*queue_, 0, NOTE_TRIGGER); }

 private:
  const std::unique_ptr<EventQueue> queue_;
  std::array<Kevent, kMaxEvents> fetched_{};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Reactor>> Kqueue::Create(
    Sharing /*sharing*/) const {
  POLLEN_ASSIGN_OR_RETURN(auto queue, EventQueue::Open());
  if (const int error = ChangeBell(*queue, EV_ADD | EV_CLEAR, 0)) {
    return ErrnoStatus(error, "kqueue cannot start: EVFILT_USER");
  }
  return MakeReadinessReactor(kName,
                              std::make_unique<KqueuePoller>(std::move(queue)));
}

}  // namespace pollen
