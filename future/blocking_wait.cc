#include "pollen/future/blocking_wait.h"

#include <mutex>

#include "absl/base/config.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/internal/current_scope.h"
#include "pollen/future/internal/misuse.h"

namespace pollen::internal {

void CheckMayBlock(const char* call) {
  if (current_scope == nullptr) return;
  Misuse(absl::StrCat(call,
                      " was called inside a task, where it would block a "
                      "worker and could deadlock. Use co_await instead.")
             .c_str());
}

// The two exchanges are seq_cst and pair with each other: what a waker wrote is
// visible after the Wait that it ends.
void Alarm::Bell::Wake() noexcept {
  if (rung.exchange(1) != 0) return;
#ifdef ABSL_HAVE_THREAD_SANITIZER
  const std::lock_guard lock(mutex);
  news.notify_one();
#else
  rung.notify_one();
#endif
}

void Alarm::Wait() {
#ifdef ABSL_HAVE_THREAD_SANITIZER
  std::unique_lock lock(bell_->mutex);
  bell_->news.wait(lock, [this] { return bell_->rung != 0; });
#else
  bell_->rung.wait(0);
#endif
  bell_->rung.exchange(0);
}

}  // namespace pollen::internal
