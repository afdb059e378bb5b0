#include "pollen/future/sync/internal/brief_mutex.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

namespace pollen::internal {
namespace {

// Together about 100 microseconds, after which the holder must have been
// preempted, or be copying something large.
constexpr int kPausingRounds = 32;
constexpr int kMinPauses = 8;
constexpr int kMaxPauses = 128;

constexpr std::chrono::microseconds kSleep(50);

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("isb");
#endif
}

}  // namespace

void BriefMutex::LockContended() {
  int pauses = kMinPauses;
  int rounds = 0;
  // Relaxed: only a hint, which spares the holder's cache line a write.
  do {
    if (rounds == kPausingRounds) {
      std::this_thread::sleep_for(kSleep);
    } else {
      for (int i = 0; i < pauses; ++i) Pause();
      pauses = std::min(pauses * 2, kMaxPauses);
      ++rounds;
    }
  } while (held_.load(std::memory_order_relaxed) != 0 || !TryLock());
}

}  // namespace pollen::internal
