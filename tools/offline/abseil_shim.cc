// Lets debug and TSan builds use the prebuilt Abseil, which is neither. Both
// definitions are Abseil internals: check them when its pin moves.

#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"

#ifdef ABSL_HAVE_THREAD_SANITIZER
// TSan cannot see the reference count inside the prebuilt library. This copy is
// instrumented.
void absl::status_internal::StatusRep::Unref() const {
  if (ref_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
}
#endif

#if !defined(NDEBUG) || defined(ABSL_HAVE_THREAD_SANITIZER)
// These builds call Dtor(), which the prebuilt library does not export.
void absl::Mutex::Dtor() {
  ABSL_TSAN_MUTEX_DESTROY(this, __tsan_mutex_not_static);
}
#endif
