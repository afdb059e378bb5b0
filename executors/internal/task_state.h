// A task's whole state in one atomic word. Each transition returns what its
// caller must do next.
//
// The rules that the bits enforce:
//  1. Only the thread that set kRunning touches the future.
//  2. Whoever sets kScheduled puts the task in exactly one queue.
//  3. The join waker's slot is the handle's while kJoinWaker is clear, and the
//     finisher's if it is set when kDone is.
//  4. After kDone the result is the handle's, or with no handle the finisher's.
//  5. The executor holds one reference until the task is done and in no queue.
//     Whoever brings that about retires it.
//
// Every transition is an acq_rel read-modify-write of this word, so each pairs
// with all before it: a wake publishes the waker's writes to the next poll, a
// poll publishes the future to the next, and kDone publishes the result.

#ifndef POLLEN_EXECUTORS_INTERNAL_TASK_STATE_H_
#define POLLEN_EXECUTORS_INTERNAL_TASK_STATE_H_

#include <atomic>
#include <cstdint>

namespace pollen::internal {

// `Atomic` is a parameter for the model checker.
template <template <typename> class Atomic>
class BasicTaskState {
 public:
  enum class AfterWake : uint8_t { kNothing, kSchedule, kFree };
  enum class AfterDequeue : uint8_t { kPoll, kDestroy, kSkip };
  enum class AfterPending : uint8_t { kNothing, kSchedule, kDestroy };
  enum class AfterClaim : uint8_t { kDestroy, kWait, kNothing };
  struct AfterFinish {
    bool wake_joiner;
    bool drop_result;
    bool retire;
  };

  // The acquire loads pair with Finish.
  bool is_done() const { return (Load() & kDone) != 0; }
  bool discards_result() const { return (Load() & kDiscard) != 0; }

  // During a poll: whether nothing exists that could bring another.
  bool is_unreachable() const {
    const uint64_t word = Load();
    const uint64_t owners = (word & kHandle) != 0 ? 2 : 1;
    return word / kReference == owners && (word & (kWoken | kCancelled)) == 0;
  }

  // Before the task is shared.
  void SetDiscardsResult() {
    Update([](uint64_t word) { return word | kDiscard; });
  }

  void Retain() {
    // Relaxed: the caller's own reference keeps the task alive.
    word_.fetch_add(kReference, std::memory_order_relaxed);
  }

  // Returns whether that was the last reference.
  [[nodiscard]] bool Release() {
    return Load() < 2 * kReference ||
           word_.fetch_sub(kReference, std::memory_order_acq_rel) <
               2 * kReference;
  }

  [[nodiscard]] AfterWake Wake() { return Rouse(0, 0); }
  [[nodiscard]] AfterWake WakeAndRelease() { return Rouse(0, kReference); }
  [[nodiscard]] AfterWake Cancel() { return Rouse(kCancelled, 0); }

  // kSkip: its handle has claimed it. Follow with LeaveQueue.
  [[nodiscard]] AfterDequeue Dequeue() {
    const uint64_t old = Update([](uint64_t word) {
      return (word & (kRunning | kDone)) != 0 ? word
                                              : word ^ (kScheduled | kRunning);
    });
    if ((old & (kRunning | kDone)) != 0) return AfterDequeue::kSkip;
    return (old & kCancelled) != 0 ? AfterDequeue::kDestroy
                                   : AfterDequeue::kPoll;
  }

  // Returns whether to retire the task.
  [[nodiscard]] bool LeaveQueue() {
    return (Update([](uint64_t word) { return word & ~kScheduled; }) & kDone) !=
           0;
  }

  [[nodiscard]] AfterPending EndPoll(bool woke_itself) {
    const auto again = [woke_itself](uint64_t word) {
      return woke_itself || (word & kWoken) != 0;
    };
    const uint64_t old = Update([again](uint64_t word) {
      if ((word & kCancelled) != 0) return word;
      return (word & ~(kRunning | kWoken)) | (again(word) ? kScheduled : 0);
    });
    if ((old & kCancelled) != 0) return AfterPending::kDestroy;
    return again(old) ? AfterPending::kSchedule : AfterPending::kNothing;
  }

  // Cancels, and takes the future if no thread has it.
  [[nodiscard]] AfterClaim Claim() {
    const uint64_t old = Update([](uint64_t word) {
      return (word & kDone) != 0 ? word : word | kCancelled | kRunning;
    });
    if ((old & kDone) != 0) return AfterClaim::kNothing;
    return (old & kRunning) != 0 ? AfterClaim::kWait : AfterClaim::kDestroy;
  }

  // The future is gone. If the task is `unlisted` and nothing else is left to
  // do, this also retires it.
  [[nodiscard]] AfterFinish Finish(bool unlisted) {
    const auto settled = [unlisted](uint64_t word) {
      return unlisted &&
             (word & (kHandle | kJoinWaker | kScheduled)) == kHandle;
    };
    const uint64_t old = Update([settled](uint64_t word) {
      return (word ^ (kRunning | kDone)) - (settled(word) ? kReference : 0);
    });
    return {.wake_joiner = (old & kJoinWaker) != 0,
            .drop_result = (old & kHandle) == 0,
            .retire = (old & kScheduled) == 0 && !settled(old)};
  }

  // These three fail, changing nothing, once the task is done.
  [[nodiscard]] bool TryTakeJoinSlot() {
    const uint64_t word = Load();
    if ((word & (kDone | kJoinWaker)) != kJoinWaker) return (word & kDone) == 0;
    return UnlessDone([](uint64_t now) { return now & ~kJoinWaker; });
  }
  [[nodiscard]] bool TryPublishJoinWaker() {
    return UnlessDone([](uint64_t word) { return word | kJoinWaker; });
  }
  [[nodiscard]] bool TryDetach() {
    return UnlessDone(
        [](uint64_t word) { return (word & ~kHandle) - kReference; });
  }

 private:
  static constexpr uint64_t kScheduled = 1;   // In a queue, or on its way.
  static constexpr uint64_t kRunning = 2;     // Being polled or destroyed.
  static constexpr uint64_t kWoken = 4;       // Since this poll began.
  static constexpr uint64_t kCancelled = 8;   // Never to be polled again.
  static constexpr uint64_t kDone = 16;       // The future has been destroyed.
  static constexpr uint64_t kHandle = 32;     // Holds one of the references.
  static constexpr uint64_t kJoinWaker = 64;  // Rule 3.
  static constexpr uint64_t kDiscard = 128;   // The handle wants no result.
  static constexpr uint64_t kReference = 256;

  uint64_t Load() const { return word_.load(std::memory_order_acquire); }

  // Returns the old word.
  template <typename Fn>
  uint64_t Update(Fn next) {
    // Relaxed: a guess, which the exchange confirms.
    uint64_t word = word_.load(std::memory_order_relaxed);
    while (!word_.compare_exchange_weak(word, next(word),
                                        std::memory_order_acq_rel,
                                        std::memory_order_relaxed)) {
    }
    return word;
  }

  template <typename Fn>
  bool UnlessDone(Fn next) {
    const uint64_t old = Update([next](uint64_t word) {
      return (word & kDone) != 0 ? word : next(word);
    });
    return (old & kDone) == 0;
  }

  AfterWake Rouse(uint64_t flags, uint64_t released) {
    const uint64_t old = Update([flags, released](uint64_t word) {
      if ((word & kDone) == 0) {
        word |= flags | ((word & kRunning) != 0 ? kWoken : kScheduled);
      }
      return word - released;
    });
    if ((old & (kScheduled | kRunning | kDone)) == 0) {
      return AfterWake::kSchedule;
    }
    return old - released < kReference ? AfterWake::kFree : AfterWake::kNothing;
  }

  Atomic<uint64_t> word_ = kScheduled | kHandle | 2 * kReference;
};

using TaskState = BasicTaskState<std::atomic>;

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_INTERNAL_TASK_STATE_H_
