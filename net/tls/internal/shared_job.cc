#include "pollen/net/tls/internal/shared_job.h"

#include <array>
#include <utility>

#include "absl/functional/function_ref.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/mutex.h"

namespace pollen::internal {

class SharedJob::Waiters final : public CountedWakeable, public Pooled {
 public:
  void Wake() noexcept override {
    std::array<Waker, 2> woken;
    {
      const MutexLock lock(mutex);
      woken = std::move(wakers);
    }
    for (Waker& waker : woken) std::move(waker).Wake();
  }

  Mutex mutex;
  std::array<Waker, 2> wakers;  // By Side.
};

// Clears busy_, even if the transport throws. Unless told to keep the job, it
// also drops that, and its side leaves.
class SharedJob::Turn {
 public:
  Turn(SharedJob& shared, Side side) : shared_(shared), own_(Index(side)) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  ~Turn() {
    if (!keeps_job_) shared_.job_.reset();
    Waiters& waiters = shared_.waiters();
    Waker own;
    Waker other;
    {
      const MutexLock lock(waiters.mutex);
      shared_.busy_ = false;
      shared_.joined_[own_] = keeps_job_;
      if (!keeps_job_) own = std::move(waiters.wakers[own_]);
      if (std::exchange(shared_.turned_away_, false) || !keeps_job_) {
        other = std::move(waiters.wakers[1 - own_]);
      }
    }
    std::move(other).Wake();
  }

  void KeepJob() { keeps_job_ = true; }

 private:
  SharedJob& shared_;
  const int own_;
  bool keeps_job_ = false;
};

SharedJob::SharedJob() : waker_(Waker::Adopt(new Waiters)) {}

SharedJob::~SharedJob() {
  if (joined_[0] || joined_[1]) {
    Misuse(
        "a TLS stream was destroyed while an operation on it was pending. Drop "
        "the operation first: declare the stream before the TaskGroup or "
        "JoinHandle of the tasks that use it.");
  }
}

SharedJob::Waiters& SharedJob::waiters() const {
  return static_cast<Waiters&>(*waker_.target());
}

Poll<void> SharedJob::Drive(Context& cx, Side side,
                            absl::FunctionRef<Async<void>()> start) {
  {
    Waker waker = cx.waker();  // The old one is released after the lock.
    const MutexLock lock(waiters().mutex);
    std::swap(waker, waiters().wakers[Index(side)]);
    joined_[Index(side)] = true;
    if (std::exchange(busy_, true)) {
      turned_away_ = true;
      return Pending();
    }
  }
  Turn turn(*this, side);
  if (!job_.has_value()) job_.emplace(start());
  Context for_both = cx.WithWaker(waker_);
  if (job_->poll(for_both).is_ready()) return Ready();
  turn.KeepJob();
  return Pending();
}

void SharedJob::LeaveSlowly(Side side) {
  {
    Waker waker;
    const MutexLock lock(waiters().mutex);
    std::swap(waker, waiters().wakers[Index(side)]);
    joined_[Index(side)] = false;
    if (joined_[1 - Index(side)] || std::exchange(busy_, true)) return;
  }
  const Turn drops_the_job(*this, side);
}

}  // namespace pollen::internal
