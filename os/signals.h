// Signals: waits for POSIX signals.
//
//   Signals stop = Signals::Listen({SIGTERM, SIGINT}).value();
//   co_await Select(Serve(listener), stop.Next());
//
// It installs a handler and changes no thread's mask, so it works whatever
// threads exist, as long as one of them does not block the signal. Every
// listener for a signal gets it, in any runtime. The handler that was there
// before is not called meanwhile, and an inherited SIG_IGN, such as nohup's, is
// overridden too. In a forked child, a signal does what it did before Listen,
// and reaches none of the listeners that the child inherited.
//
// Threads: it can be made outside a runtime, and any one task or thread at a
// time may use or destroy it. It belongs to the runtime that first polls it;
// after that runtime has ended, Next gives kFailedPrecondition.
// Lifetime: it must outlive its futures, though it may be moved meanwhile.
// Dropping it discards the signals that Next has not given yet. Dropping the
// last listener for a signal restores the previous disposition, unless the
// program has installed another since.

#ifndef POLLEN_OS_SIGNALS_H_
#define POLLEN_OS_SIGNALS_H_

#include <csignal>  // IWYU pragma: export
#include <initializer_list>
#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "pollen/future/async.h"

namespace pollen {

class Signals {
 public:
  // Catches these signals from the moment it returns. Gives kInvalidArgument,
  // and changes nothing, for a number that is no signal, for SIGKILL and
  // SIGSTOP, and for SIGSEGV, SIGBUS, SIGFPE and SIGILL.
  static absl::StatusOr<Signals> Listen(std::span<const int> numbers);
  static absl::StatusOr<Signals> Listen(std::initializer_list<int> numbers) {
    return Listen(std::span(numbers.begin(), numbers.size()));
  }

  Signals(Signals&&) noexcept;
  Signals& operator=(Signals&&) noexcept;
  ~Signals();

  // Gives the number of the oldest signal that it has not given yet. Repeats of
  // a signal that is waiting here count as one, so a flood hides no other.
  // If dropped: nothing is lost.
  Async<absl::StatusOr<int>> Next();

 private:
  class Listener;

  explicit Signals(std::unique_ptr<Listener> listener);

  std::unique_ptr<Listener> listener_;
};

}  // namespace pollen

#endif  // POLLEN_OS_SIGNALS_H_
