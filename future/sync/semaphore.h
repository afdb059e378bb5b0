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
        : semaphore_(other.semaphore_), count_(other.Forget()) {}
    Permit& operator=(Permit&& other) noexcept {
      Permit old(std::move(other));
      std::swap(semaphore_, old.semaphore_);
      std::swap(count_, old.count_);
      return *this;
    }
    ~Permit() { Release(); }

    size_t count() const { return count_; }

    // Returns up to `count` of them now.
    void Release(size_t count = SIZE_MAX) {
      if (count_ == 0) return;
      count = std::min(count, count_);
      count_ -= count;
      semaphore_->AddPermits(count);
    }

    // Takes them out of use for good, and says how many they were.
    size_t Forget() { return std::exchange(count_, 0); }

   private:
    friend class Semaphore;

    Permit(Semaphore* semaphore, size_t count)
        : semaphore_(semaphore), count_(count) {}

    Semaphore* semaphore_ = nullptr;
    size_t count_ = 0;
  };

  // Larger counts, here or in AddPermits, stop the program.
  static constexpr size_t kMaxPermits = SIZE_MAX / 4;

  explicit Semaphore(size_t permits) : queue_(mutex_, Checked(permits)) {}

  // A future of a Permit, or of a `Holder` made from one.
  template <typename Holder = Permit>
  Future auto Acquire(size_t count = 1) {
    return internal::Waiting<Holder>(
        [this, count](Context& cx, internal::Waiter& waiter) -> Poll<Holder> {
          if (!PollTake(cx, waiter, count)) return Pending();
          return Ready(Holder(Permit(this, count)));
        });
  }

  // Empty if it would have to wait.
  std::optional<Permit> TryAcquire(size_t count = 1) {
    const internal::Section held(mutex_);
    if (count > 0 && !queue_.TryTake(held, count)) return std::nullopt;
    return Permit(this, count);
  }

  void AddPermits(size_t count) {
    internal::Section held(mutex_);
    Checked(Checked(count) + queue_.permits(held));
    queue_.Give(held, count);
  }

  size_t available() const {
    const internal::Section held(mutex_);
    return queue_.permits(held);
  }

 private:
  bool PollTake(Context& cx, internal::Waiter& waiter, size_t count) {
    internal::Section held(mutex_);
    return count == 0 || queue_.PollTake(held, cx, waiter, count);
  }

  static size_t Checked(size_t permits) {
    if (permits > kMaxPermits) [[unlikely]] {
      internal::Misuse(
          "a Semaphore was given a negative count, or more permits than "
          "Semaphore::kMaxPermits. For no limit, pass that.");
    }
    return permits;
  }

  mutable internal::BriefMutex mutex_;
  internal::WaitQueue queue_;
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_SEMAPHORE_H_
