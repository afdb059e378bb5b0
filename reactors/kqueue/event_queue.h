// EventQueue: one kqueue, the kernel's on macOS and FreeBSD and libkqueue's on
// Linux.
//
// Threads: one thread at a time calls Fetch. Any thread may call Apply, even
// during a Fetch.
// Lifetime: delete a descriptor's filters before closing it or the queue.

#ifndef POLLEN_REACTORS_KQUEUE_EVENT_QUEUE_H_
#define POLLEN_REACTORS_KQUEUE_EVENT_QUEUE_H_

#include <ctime>
#include <memory>
#include <span>

#include "absl/status/statusor.h"

// IWYU pragma: begin_exports
#ifdef __linux__
#include "pollen/reactors/kqueue/libkqueue_abi.h"
#else
#include <sys/event.h>
#endif
// IWYU pragma: end_exports

namespace pollen::internal {

using Kevent = struct kevent;

class EventQueue {
 public:
  static absl::StatusOr<std::unique_ptr<EventQueue>> Open();

  virtual ~EventQueue() = default;

  // Makes the changes in order, until one fails. Returns zero or its errno.
  virtual int Apply(std::span<const Kevent> changes) = 0;

  // Returns the part of `room` that it filled. It may return early, and a null
  // `timeout` is none. Rely only on an event's `filter` and `udata`, and expect
  // spurious EVFILT_USER events.
  virtual std::span<Kevent> Fetch(std::span<Kevent> room,
                                  const timespec* timeout) = 0;
};

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_KQUEUE_EVENT_QUEUE_H_
