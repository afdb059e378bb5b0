// Pacer: tells a busy worker when to pause for timers, sockets and its inbox.
//
// Reading the clock costs more than a short poll, so it counts polls instead,
// and adapts the count to how long they have been taking. Not thread-safe.

#ifndef POLLEN_EXECUTORS_PACER_H_
#define POLLEN_EXECUTORS_PACER_H_

#include <algorithm>
#include <cstdint>

#include "pollen/reactors/instant.h"

namespace pollen {

class Pacer {
 public:
  // Call after each poll. Returns whether the batch is over.
  bool Step() { return --left_ <= 0; }

  // Call after each pause or sleep, with the time.
  void Restart(Instant now) {
    if (left_ <= 0) {
      const int64_t took = now.nanoseconds() - started_.nanoseconds();
      batch_ = took <= kTargetNanoseconds
                   ? std::min(batch_ * 2, kMaxBatch)
                   : std::max<int64_t>(batch_ * kTargetNanoseconds / took, 1);
    }
    left_ = batch_;
    started_ = now;
  }

 private:
  static constexpr int64_t kTargetNanoseconds = 200'000;
  // Also how many long polls can go by before they are noticed.
  static constexpr int64_t kMaxBatch = 32;

  int64_t batch_ = 1;
  int64_t left_ = 1;
  Instant started_;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_PACER_H_
