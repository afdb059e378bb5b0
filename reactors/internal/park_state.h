// Whether a driver's owner is asleep, in one atomic word, so that a notifier
// makes a system call only when it has to and is never missed.
//
// The owner parks in three steps: TryFallAsleep, then the reactor's Wait if
// that succeeded, then WakeUp either way. Any thread may call Notify.

#ifndef POLLEN_REACTORS_INTERNAL_PARK_STATE_H_
#define POLLEN_REACTORS_INTERNAL_PARK_STATE_H_

#include <atomic>
#include <cstdint>

namespace pollen::internal {

// `Atomic` is a parameter for the model checker.
template <template <typename> class Atomic>
class BasicParkState {
 public:
  // Relaxed: WakeUp acquires afterwards.
  bool is_notified() const {
    return state_.load(std::memory_order_relaxed) == State::kNotified;
  }

  // Fails if a notification is waiting.
  [[nodiscard]] bool TryFallAsleep() {
    // Relaxed: WakeUp acquires a notification that this sees.
    State awake = State::kAwake;
    return state_.compare_exchange_strong(awake, State::kAsleep,
                                          std::memory_order_relaxed);
  }

  // Uses up every notification so far.
  void WakeUp() {
    // Pairs with the release in Notify: the owner sees what the notifier wrote.
    state_.exchange(State::kAwake, std::memory_order_acquire);
  }

  // Returns whether the caller must interrupt the reactor's Wait.
  [[nodiscard]] bool Notify() {
    // Pairs with the acquire in WakeUp.
    return state_.exchange(State::kNotified, std::memory_order_release) ==
           State::kAsleep;
  }

 private:
  enum class State : uint8_t { kAwake, kAsleep, kNotified };

  Atomic<State> state_ = State::kAwake;
};

using ParkState = BasicParkState<std::atomic>;

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_INTERNAL_PARK_STATE_H_
