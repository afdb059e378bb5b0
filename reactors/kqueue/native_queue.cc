// The EventQueue of macOS and FreeBSD.

#ifndef __linux__

#include <fcntl.h>

#include <cerrno>
#include <ctime>
#include <memory>
#include <span>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/kqueue/event_queue.h"

namespace pollen::internal {
namespace {

class NativeQueue final : public EventQueue {
 public:
  explicit NativeQueue(Descriptor queue) : queue_(std::move(queue)) {}

  // With no room for results, this cannot take events that are due to Fetch.
  // An interrupted call has made its changes.
  int Apply(std::span<const Kevent> changes) override {
    const int result =
        ::kevent(queue_.get(), changes.data(), static_cast<int>(changes.size()),
                 nullptr, 0, nullptr);
    return result >= 0 || errno == EINTR ? 0 : errno;
  }

  std::span<Kevent> Fetch(std::span<Kevent> room,
                          const timespec* timeout) override {
    const int count = ::kevent(queue_.get(), nullptr, 0, room.data(),
                               static_cast<int>(room.size()), timeout);
    return room.first(count < 0 ? 0 : count);
  }

 private:
  const Descriptor queue_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<EventQueue>> EventQueue::Open() {
  Descriptor queue(::kqueue());
  if (!queue) return ErrnoStatus(errno, "kqueue cannot start: kqueue");
  ::fcntl(queue.get(), F_SETFD, FD_CLOEXEC);
  return std::make_unique<NativeQueue>(std::move(queue));
}

}  // namespace pollen::internal

#endif  // __linux__
