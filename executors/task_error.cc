#include "pollen/executors/task_error.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <source_location>
#include <string>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/reactor.h"

namespace pollen {
namespace {

using internal::MutexLock;

class LimitedLog {
 public:
  void Write(const TaskError& error) {
    uint64_t skipped = 0;
    {
      const MutexLock lock(mutex_);
      const Instant now = MonotonicNow();
      paid_until_ = std::max(paid_until_, now);
      if (paid_until_ - now > (kBurst - 1) * kPeriod) {
        ++skipped_;
        return;
      }
      paid_until_ += kPeriod;
      skipped = std::exchange(skipped_, 0);
    }
    // Escaped, as the text may come from a peer.
    std::string line = absl::StrCat(
        "pollen: task spawned at ", error.spawn_site.file_name(), ":",
        error.spawn_site.line(), " failed and nobody received it: ",
        absl::Utf8SafeCEscape(
            error.status.ToString(absl::StatusToStringMode::kWithNoExtraData)));
    if (skipped > 0) absl::StrAppend(&line, " (", skipped, " more not shown)");
    std::fprintf(stderr, "%s\n", line.c_str());
  }

 private:
  static constexpr int kBurst = 10;
  static constexpr absl::Duration kPeriod = absl::Seconds(1);

  internal::Mutex mutex_;
  Instant paid_until_ ABSL_GUARDED_BY(mutex_);
  uint64_t skipped_ ABSL_GUARDED_BY(mutex_) = 0;
};

struct Reporter {
  internal::Mutex mutex;
  TaskErrorHandler handler ABSL_GUARDED_BY(mutex);
  LimitedLog statuses;
  LimitedLog exceptions;
};

Reporter& TheReporter() {
  static absl::NoDestructor<Reporter> reporter;
  return *reporter;
}

void Report(const TaskError& error) {
  Reporter& reporter = TheReporter();
  TaskErrorHandler handler;
  {
    const MutexLock lock(reporter.mutex);
    handler = reporter.handler;
  }
  if (handler != nullptr) return handler(error);
  (error.exception ? reporter.exceptions : reporter.statuses).Write(error);
}

std::string Describe([[maybe_unused]] const std::exception_ptr& exception) {
#if __cpp_exceptions
  try {
    std::rethrow_exception(exception);
  } catch (const std::exception& thrown) {
    return absl::StrCat("exception: ", thrown.what());
  } catch (...) {  // NOLINT(bugprone-empty-catch): described below.
  }
#endif
  return "exception of unknown type";
}

}  // namespace

TaskErrorHandler SetTaskErrorHandler(TaskErrorHandler handler) {
  Reporter& reporter = TheReporter();
  const MutexLock lock(reporter.mutex);
  return std::exchange(reporter.handler, std::move(handler));
}

namespace internal {

void ReportUnreceived(const absl::Status& status, std::source_location site) {
  Report({.status = status, .exception = nullptr, .spawn_site = site});
}

void ReportUnreceived(const std::exception_ptr& exception,
                      std::source_location site) {
  Report({.status = absl::UnknownError(Describe(exception)),
          .exception = exception,
          .spawn_site = site});
}

}  // namespace internal
}  // namespace pollen
