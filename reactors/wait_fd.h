// WaitFd(fd, interest): a future that waits until a descriptor is ready, for
// libraries that make their own system calls, such as libpq and c-ares.
//
//   while (PQisBusy(db)) {
//     POLLEN_CO_RETURN_IF_ERROR(
//         (co_await WaitFd(PQsocket(db), Interest::kRead)).status());
//     if (!PQconsumeInput(db)) co_return absl::UnavailableError("libpq");
//   }
//
// It is level-triggered, and gives what poll(2) says in the poll that returns
// Ready. So it is ready again until the caller has drained the descriptor, a
// regular file is always ready, and a hang-up or an error is ready for every
// interest. A negative or closed descriptor gives a status that keeps EBADF.
// On macOS so do the devices that its poll(2) refuses.
//
// Threads: any number of waits, in any tasks or runtimes, may share a
// descriptor. All are told, so another may have drained it by the time one
// acts.
// Lifetime: it never closes `fd` or changes its flags. Keep `fd` open until the
// future has finished or been dropped; it can then be closed at once. A wait
// belongs to the runtime in which it began, and gives kFailedPrecondition if
// that runtime ends while watching for it.
// If dropped: nothing is lost. Any thread may drop it.
//
// While it has to wait, it holds a duplicate of `fd`. Closing that, like any
// close, drops the process's fcntl(2) record locks on the file. If the
// descriptor table is full or the reactor cannot watch `fd`, it does not fail,
// but looks again every 10 ms.

#ifndef POLLEN_REACTORS_WAIT_FD_H_
#define POLLEN_REACTORS_WAIT_FD_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "pollen/future/future.h"
#include "pollen/reactors/sleep.h"
#include "pollen/reactors/source.h"  // IWYU pragma: export

namespace pollen {

// At least one is true, and only those that were asked about.
struct Readiness {
  bool readable = false;
  bool writable = false;

  friend bool operator==(Readiness, Readiness) = default;
};

class [[nodiscard]] WaitFdFuture {
 public:
  using Output = absl::StatusOr<Readiness>;

  WaitFdFuture(int fd, Interest interest) : fd_(fd), interest_(interest) {}
  WaitFdFuture(WaitFdFuture&& other) noexcept;

  Poll<Output> poll(Context& cx);

 private:
  enum class Stage : uint8_t { kUnpolled, kWaiting, kFinished };

  Poll<Output> RetryLater(Context& cx);
  Poll<Output> Finish(Output outcome);

  const int fd_;
  const Interest interest_;
  Stage stage_ = Stage::kUnpolled;
  SourcePtr source_;  // Of the duplicate. It must outlive waiter_.
  Source::Waiter waiter_;
  std::optional<SleepFuture> retry_;
};

// `interest` is Interest::kRead, kWrite, or kReadWrite for either.
inline WaitFdFuture WaitFd(int fd, Interest interest) { return {fd, interest}; }

}  // namespace pollen

#endif  // POLLEN_REACTORS_WAIT_FD_H_
