// LookupLimit: lets so many lookups run at once, and has the rest wait in line.
//
// A lookup that nobody polls must not hold up others for ever. So each runtime,
// which may stand still between calls of BlockOn, has a line of its own, and a
// withdrawn lookup does not count.
//
// Threads: any. Lifetime: it must outlive its futures. A dropped future makes
// room for the next.

#ifndef POLLEN_NET_DNS_INTERNAL_LOOKUP_LIMIT_H_
#define POLLEN_NET_DNS_INTERNAL_LOOKUP_LIMIT_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "pollen/executors/runtime_handle.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/sync/semaphore.h"

namespace pollen::internal {

class LookupLimit {
 public:
  explicit LookupLimit(size_t limit) : limit_(limit) {}

  Async<absl::Status> Run(Async<absl::Status> lookup) {
    const std::shared_ptr<Line> line = CurrentLine();
    Semaphore::Permit permit = co_await line->room.Acquire();
    // Declared last, so that its sockets close before it makes room.
    Async<absl::Status> running = std::move(lookup);
    co_return co_await Admitted{&line->room, &permit, &running};
  }

 private:
  struct Line {
    explicit Line(size_t limit) : room(limit) {}

    const std::optional<RuntimeHandle> runtime = RuntimeHandle::TryCurrent();
    Semaphore room;
  };

  struct Admitted {
    using Output = absl::Status;

    Poll<Output> poll(Context& cx) const {
      // It has its sockets already, so it goes on even if there is no room.
      if (permit->count() == 0) {
        *permit = room->TryAcquire().value_or(Semaphore::Permit());
      }
      return lookup->poll(cx);
    }
    void withdraw() const { permit->Release(); }

    Semaphore* room;
    Semaphore::Permit* permit;
    Async<absl::Status>* lookup;
  };

  std::shared_ptr<Line> CurrentLine() {
    auto fresh = std::make_shared<Line>(limit_);
    const MutexLock lock(mutex_);
    std::erase_if(lines_, [](const auto& line) { return line.expired(); });
    for (const std::weak_ptr<Line>& entry : lines_) {
      std::shared_ptr<Line> line = entry.lock();
      if (line != nullptr && line->runtime == fresh->runtime) return line;
    }
    lines_.push_back(fresh);
    return fresh;
  }

  const size_t limit_;
  Mutex mutex_;
  std::vector<std::weak_ptr<Line>> lines_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_DNS_INTERNAL_LOOKUP_LIMIT_H_
