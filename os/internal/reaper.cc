#include "pollen/os/internal/reaper.h"

#include <poll.h>
#include <pthread.h>
#include <sys/types.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/os/exit_status.h"
#include "pollen/os/internal/descriptor_calls.h"

namespace pollen::internal {
namespace {

constexpr int kUnwatchedMilliseconds = 10;

bool Reaped(ProcessHandle& child) {
  const absl::StatusOr<std::optional<ExitStatus>> end = child.TryWait();
  return !end.ok() || end->has_value();
}

struct Orphan {
  std::unique_ptr<ProcessHandle> child;  // Null once reaped.
  int watch = -1;  // Negative if the child has to be asked at intervals.
};

// Sleeps until `bell` rings or an orphan may have ended, and reaps what has.
void AwaitAndReap(int bell, std::vector<Orphan>& orphans) {
  std::vector<pollfd> entries = {{.fd = bell, .events = POLLIN, .revents = 0}};
  int timeout = -1;
  for (const Orphan& orphan : orphans) {
    if (orphan.watch < 0) {
      timeout = kUnwatchedMilliseconds;
    } else {
      entries.push_back({.fd = orphan.watch, .events = POLLIN, .revents = 0});
    }
  }
  // It fails if the limit on descriptors has been lowered below their count.
  const bool failed = ::poll(entries.data(), entries.size(), timeout) < 0;
  if (failed) ::poll(nullptr, 0, kUnwatchedMilliseconds);
  std::array<char, 64> rings{};
  if (entries[0].revents != 0) ReadSome(bell, rings);

  size_t next = 1;
  for (Orphan& orphan : orphans) {
    // A watch stays readable, and may be early: a debugger can hold the zombie.
    if (orphan.watch >= 0 && entries[next++].revents != 0) orphan.watch = -1;
    if ((failed || orphan.watch < 0) && Reaped(*orphan.child)) {
      orphan.child.reset();
    }
  }
  std::erase_if(orphans, [](const Orphan& orphan) { return !orphan.child; });
}

class Reaper {
 public:
  // Never destroyed, since its thread may run during exit. A forked child makes
  // its own: it has a copy of the lock and the bell, but not of the thread.
  static Reaper& OfThisProcess() {
    // Seq_cst: the exchange publishes a new reaper to the load.
    static constinit std::atomic<Reaper*> current = nullptr;
    Reaper* seen = current;
    if (seen != nullptr && seen->process_ == ::getpid()) return *seen;
    auto fresh = std::make_unique<Reaper>();
    fresh->inherited_ = seen;
    return current.compare_exchange_strong(seen, fresh.get()) ? *fresh.release()
                                                              : *seen;
  }

  void Add(std::unique_ptr<ProcessHandle> child) {
    const MutexLock lock(mutex_);
    if (bell_.has_value() && arrivals_.empty()) {
      WriteSome(bell_->writer.get(), "!");
    }
    const int watch = child->watch();
    arrivals_.push_back({.child = std::move(child), .watch = watch});
  }

  void StartIfNeeded() {
    const MutexLock lock(mutex_);
    if (bell_.has_value()) return;
    // Zombies and their watches may be what a thread or a pipe is refused for.
    std::erase_if(arrivals_,
                  [](const Orphan& orphan) { return Reaped(*orphan.child); });
    if (arrivals_.empty()) return;
    absl::StatusOr<PipeDescriptors> bell = OpenPipe();
    if (bell.ok() && StartThread()) bell_ = *std::move(bell);
  }

 private:
  bool StartThread() {
    const auto run = [](void* self) -> void* {
      static_cast<Reaper*>(self)->Run();
      return nullptr;
    };
    sigset_t all;
    sigfillset(&all);
    sigset_t mask;
    ::pthread_sigmask(SIG_SETMASK, &all, &mask);
    pthread_t thread{};
    const bool started = ::pthread_create(&thread, nullptr, run, this) == 0;
    ::pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    if (started) ::pthread_detach(thread);
    return started;
  }

  void Run() {
    while (true) {
      int bell = -1;
      {
        const MutexLock lock(mutex_);
        for (Orphan& orphan : arrivals_) orphans_.push_back(std::move(orphan));
        arrivals_.clear();
        if (orphans_.empty()) {
          bell_.reset();
          return;
        }
        bell =
            bell_->reader.get();  // NOLINT(bugprone-unchecked-optional-access)
      }
      AwaitAndReap(bell, orphans_);
    }
  }

  const pid_t process_ = ::getpid();
  const Reaper* inherited_ = nullptr;  // Keeps it reachable for leak checkers.
  std::vector<Orphan> orphans_;        // Only the thread uses these.

  Mutex mutex_;
  std::vector<Orphan> arrivals_ ABSL_GUARDED_BY(mutex_);
  // Tells the thread of arrivals, and is there for as long as it runs.
  std::optional<PipeDescriptors> bell_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

void Abandon(std::unique_ptr<ProcessHandle> child) {
  if (!Reaped(*child)) Reaper::OfThisProcess().Add(std::move(child));
  ResumeReaping();
}

void ResumeReaping() { Reaper::OfThisProcess().StartIfNeeded(); }

}  // namespace pollen::internal
