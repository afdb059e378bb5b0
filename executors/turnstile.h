// Turnstile: the lock that an executor holds while it polls, if its tasks must
// never run beside one another. A thread that drops a JoinHandle from outside
// passes through it to run the task's destructors.
//
// It is first come, first served. A thread holds at most one, and lets go of it
// whenever it blocks on a task, so turnstiles cannot deadlock.

#ifndef POLLEN_EXECUTORS_TURNSTILE_H_
#define POLLEN_EXECUTORS_TURNSTILE_H_

#include <atomic>
#include <cstdint>

namespace pollen {

class Turnstile {
 public:
  // Exchanges the turnstile that this thread holds for another, or for none,
  // until it is destroyed.
  class Hold {
   public:
    [[gnu::noinline]] explicit Hold(Turnstile* turnstile);
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;
    [[gnu::noinline]] ~Hold();

   private:
    Turnstile* const previous_;
  };

  // For the holder, between polls.
  void LetOthersThrough() {
    // Relaxed: a stale answer only delays them by a poll.
    if (next_ticket_.load(std::memory_order_relaxed) !=
        serving_.load(std::memory_order_relaxed) + 1) [[unlikely]] {
      const Hold none(nullptr);
    }
  }

 private:
  static Turnstile* Exchange(Turnstile* next);

  std::atomic<uint32_t> next_ticket_ = 0;
  std::atomic<uint32_t> serving_ = 0;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_TURNSTILE_H_
