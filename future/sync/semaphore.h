// Semaphore: a count of permits, for limiting how much happens at once.
//
//   Semaphore::Permit permit = co_await connections.Acquire();
//
// It is first come, first served: a request for many permits holds back later
// requests for few. One for more than will ever exist waits until it is
// dropped.
//
// Threads: any thread or runtime may call any method, and release a Permit.
// Lifetime: it must outlive its permits and futures.
// If an Acquire is dropped: it has taken nothing, and the next in line goes on.

#ifndef POLLEN_FUTURE_SYNC_SEMAPHORE_H_
#define POLLEN_FUTURE_SYNC_SEMAPHORE_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "pollen/future/blocking_wait.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/sync/internal/brief_mutex.h"
#include "pollen/future/sync/internal/wait_future.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen {

class Semaphore {
 public:
  // Owns some permits, and returns them when dropped.
  class [[nodiscard]] Permit {
   public:
    Permit() = default;
    Permit(Permit&& other) noexcept
        : semaphore_(std::exchange(other.semaphore_, nullptr)),
          count_(std::exchange(other.count_, 0)) {}
    Permit& operator=(Permit&& other) noexcept {
      Permit old(std::move(other));
      std::swap(semaphore_, old.semaphore_);
      std::swap(count_, old.count_);
      return *this;
    }
    ~Permit() { Release(); }

    // False for the one that a closed semaphore gives.
    explicit operator bool() const { return semaphore_ != nullptr; }
    size_t count() const { return count_; }

    // Moves up to `count` of them to a Permit of their own.
    Permit Split(size_t count) {
      count = std::min(count, count_);
      count_ -= count;
      return {semaphore_, count};
    }

    // Returns them now, or takes them out of use for good.
    void Release() { End(/*forget=*/false); }
    void Forget() { End(/*forget=*/true); }

   private:
    friend class Semaphore;

    Permit(Semaphore* semaphore, size_t count)
        : semaphore_(semaphore), count_(count) {}

    void End(bool forget) {
      if (count_ > 0) semaphore_->TakeBack(std::exchange(count_, 0), forget);
    }

    Semaphore* semaphore_ = nullptr;
    size_t count_ = 0;
  };

  // A larger count, anywhere, stops the program.
  static constexpr size_t kMaxPermits = SIZE_MAX / 4;

  explicit Semaphore(size_t permits) : queue_(mutex_, Checked(permits)) {}
  ~Semaphore() {
    if (lent_ == 0) return;
    internal::Misuse(
        "a lock or semaphore was destroyed while it was held. Drop the guard "
        "or permit first: declare the lock before whatever holds it.");
  }

  // A future of a Permit, or of a `Holder` made from one.
  template <typename Holder = Permit>
  Future auto Acquire(size_t count = 1) {
    return internal::Waiting<Holder>(
        [this, count = Checked(count)](
            Context& cx, internal::Waiter& waiter) -> Poll<Holder> {
          internal::Section held(mutex_);
          if (closed_) [[unlikely]] {
            queue_.Leave(held, waiter);
            return Ready(Holder(Permit()));
          }
          if (count > 0 && !queue_.PollTake(held, cx, waiter, count)) {
            return Pending();
          }
          return Ready(Holder(Lend(count)));
        });
  }

  // Empty if it would have to wait, or is closed.
  std::optional<Permit> TryAcquire(size_t count = 1) {
    const internal::Section held(mutex_);
    if (closed_ || (count > 0 && !queue_.TryTake(held, count))) {
      return std::nullopt;
    }
    return Lend(count);
  }

  // For a thread outside any runtime.
  Permit BlockingAcquire(size_t count = 1) {
    return internal::BlockingWaitAs("Semaphore::BlockingAcquire",
                                    Acquire(count));
  }

  void AddPermits(size_t count) {
    internal::Section held(mutex_);
    Checked(Checked(count) + queue_.permits(held));
    queue_.Give(held, count);
  }

  // Every Acquire, waiting or later, gives a Permit that is false.
  void Close() {
    internal::Section held(mutex_);
    closed_ = true;
    queue_.CallAll(held);
  }

  size_t available() const {
    const internal::Section held(mutex_);
    return queue_.permits(held);
  }

 private:
  // Under the mutex.
  Permit Lend(size_t count) {
    lent_ += count;
    return {this, count};
  }

  void TakeBack(size_t count, bool forget) {
    internal::Section held(mutex_);
    lent_ -= count;
    if (!forget) queue_.Give(held, count);
  }

  static size_t Checked(size_t permits) {
    if (permits > kMaxPermits) [[unlikely]] {
      internal::Misuse(
          "a Semaphore was given a negative count, or more permits than "
          "Semaphore::kMaxPermits. For no limit, pass that.");
    }
    return permits;
  }

  mutable internal::BriefMutex mutex_;  // Guards all below.
  bool closed_ = false;
  size_t lent_ = 0;
  internal::WaitQueue queue_;
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_SEMAPHORE_H_
