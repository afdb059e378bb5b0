// Driver: a reactor with timers on top. Executors run one or more of these, and
// futures find theirs through the Context.
//
// Threads: the owner, which is the thread that holds a Driver::Ownership, calls
// Park and Poll. Any thread may call Notify and Assist. Lifetime: destroy it
// after its executor has stopped polling tasks. Its sockets then give errors.

#ifndef POLLEN_REACTORS_DRIVER_H_
#define POLLEN_REACTORS_DRIVER_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/context.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/internal/park_state.h"
#include "pollen/reactors/internal/timer_queue.h"
#include "pollen/reactors/reactor.h"

namespace pollen {

class Driver {
 public:
  // Makes the calling thread the driver's owner for as long as it lives.
  class Ownership {
   public:
    explicit Ownership(Driver& driver);
    Ownership(const Ownership&) = delete;
    Ownership& operator=(const Ownership&) = delete;
    ~Ownership();

   private:
    Driver& driver_;
  };

  // Park polls for up to `spin` before it sleeps.
  static absl::StatusOr<std::unique_ptr<Driver>> Create(
      const ReactorFactory& make_reactor, Sharing sharing, absl::Duration spin);

  ~Driver();

  // Stops with a message if `cx` does not come from a runtime.
  static Driver& Of(const Context& cx);

  // Sleeps until a socket or timer wakes a task, Notify, or `limit`. It may
  // return early. Returns the time.
  Instant Park(Instant limit = Instant::Max()) { return Sleep(limit, spin_); }

  // The same without spinning, for a worker that has had no work since.
  Instant Doze(Instant limit) { return Sleep(limit, 0); }

  // Between batches of tasks: fires timers, and looks at the sockets if that
  // has not been done lately. Never sleeps. Returns the time.
  Instant Poll();

  // Polls on behalf of an owner that is stuck in a task.
  void Assist();

  // Ends the current Park, or the next. It costs a system call only when the
  // owner is asleep.
  void Notify();

  // Makes Now() on the calling thread read this driver's clock, or with null
  // the kernel's.
  static void UseClockOf(Driver* driver);

  Reactor& reactor() { return *reactor_; }
  internal::TimerQueue& timers() { return timers_; }

 private:
  Driver(std::unique_ptr<Reactor> reactor, absl::Duration spin);

  Instant Sleep(Instant limit, int64_t spin_nanoseconds);
  bool Spin(Instant limit, int64_t nanoseconds);
  Instant PollLocked();

  const std::unique_ptr<Reactor> reactor_;
  const int64_t spin_;
  internal::ParkState state_;
  internal::Mutex mutex_;  // Held by whoever is driving; guards polled_at_.
  Instant polled_at_;
  internal::TimerQueue timers_;
};

// The time on the current runtime's clock, or outside one the kernel's.
[[gnu::noinline]] Instant Now();

}  // namespace pollen

#endif  // POLLEN_REACTORS_DRIVER_H_
