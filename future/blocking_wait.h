// BlockingWait(future): `co_await` for a plain thread.
//
//   BlockingWait(token.Cancelled());
//
// It polls the future on the calling thread, which sleeps in between. That is
// enough for channels, locks, handles and combinators of them. Timers, sockets
// and Spawn need a runtime: use Runtime::BlockOn.
//
// Threads: inside a task it stops the program; inside SpawnBlocking it is fine.

#ifndef POLLEN_FUTURE_BLOCKING_WAIT_H_
#define POLLEN_FUTURE_BLOCKING_WAIT_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <utility>

#include "absl/base/config.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/owned.h"
#include "pollen/future/waker.h"

namespace pollen {
namespace internal {

// Stops with a message if the calling thread is running a task.
[[gnu::noinline]] void CheckMayBlock(const char* call);

// A waker for a thread to sleep on.
class Alarm {
 public:
  const Waker& waker() const { return waker_; }

  // Returns once the waker has been called since the last return.
  void Wait();

 private:
  struct Bell final : CountedWakeable, Pooled {
    void Wake() noexcept override;
    std::atomic<uint32_t> rung = 0;
#ifdef ABSL_HAVE_THREAD_SANITIZER
    // TSan holds back a signal that comes just before an atomic wait sleeps,
    // for as long as it sleeps. It knows better about a condition variable.
    std::mutex mutex;
    std::condition_variable news;
#endif
  };

  Bell* const bell_ = new Bell;
  const Waker waker_ = Waker::Adopt(bell_);
};

template <Future F>
OutputOf<F> BlockingWaitAs(const char* call, F future) {
  CheckMayBlock(call);
  for (Alarm alarm;; alarm.Wait()) {
    Context cx(alarm.waker());
    if (auto result = future.poll(cx); result.is_ready()) {
      return *std::move(result);
    }
  }
}

}  // namespace internal

template <internal::FutureArgument F>
OutputOf<F> BlockingWait(F&& future) {
  return internal::BlockingWaitAs("BlockingWait",
                                  internal::Own(std::forward<F>(future)));
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_BLOCKING_WAIT_H_
