// Poller: a readiness API such as epoll, kqueue or poll(2). It is all that a
// new reactor of that kind has to implement; MakeReadinessReactor does the
// rest.
//
// Threads: one thread at a time calls Wait. Any thread may call the other
// methods, even during a Wait, but calls about one descriptor never overlap.
// Lifetime: the reactor owns the poller, and removes every descriptor before
// closing it or destroying the poller.

#ifndef POLLEN_REACTORS_POLLER_H_
#define POLLEN_REACTORS_POLLER_H_

#include <memory>
#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/source.h"

namespace pollen {

class Poller {
 public:
  // A hint: the system call has the last word, so a spurious event is harmless.
  // Report an error or a hang-up as both readable and writable.
  struct Event {
    void* token;
    bool readable;
    bool writable;
    // The peer has closed, or there is an error or urgent data. Only an
    // edge-triggered poller needs to say so.
    bool exceptional;
  };

  virtual ~Poller() = default;

  // Returns zero or an errno. An edge-triggered poller starts to watch both
  // directions here, and must report what is ready already. WaitFd also brings
  // pipes and devices, and several duplicates of one descriptor.
  virtual int Add(int fd, void* token) = 0;

  // Called each time an operation has to wait. A level-triggered poller watches
  // that direction from now until it has reported it once.
  virtual void Arm(int /*fd*/, Direction /*direction*/) {}

  // A Wait that is under way may still report the token; a later one must not.
  // Once this returns, closing the descriptor must close the socket.
  virtual void Remove(int fd) = 0;

  // Appends to `events`, sleeping for up to `timeout` if there are none. The
  // timeout may be zero or infinite. It may return early.
  virtual void Wait(absl::Duration timeout, std::vector<Event>& events) = 0;

  // Ends the current Wait, or the next one.
  virtual void Notify() = 0;
};

std::unique_ptr<Reactor> MakeReadinessReactor(std::string_view name,
                                              std::unique_ptr<Poller> poller);

}  // namespace pollen

#endif  // POLLEN_REACTORS_POLLER_H_
