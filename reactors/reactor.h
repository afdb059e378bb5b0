// Reactor: waits on the OS, and calls the wakers of what became possible.
//
// To build one on a readiness API such as epoll, implement the much smaller
// Poller instead. Timers are not a reactor's concern: the Driver above it turns
// them into the deadline of Wait.
//
// Threads: one thread at a time calls Enter, Wait, Leave and Shutdown; Sharing
// says which. Any thread may call the rest, even during a Wait.
// Lifetime: Shutdown comes before the destructor. Sources may outlive both.

#ifndef POLLEN_REACTORS_REACTOR_H_
#define POLLEN_REACTORS_REACTOR_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/reactors/bind_options.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/source.h"

namespace pollen {

struct FileCall;

// How an executor will use a reactor.
enum class Sharing : uint8_t {
  // The thread between Enter and Leave polls the tasks and calls Wait. The
  // next Enter may come from another thread.
  kExclusive,
  // One worker polls tasks and calls Wait. While it is stuck, another worker
  // calls Wait for it, never to sleep.
  kPerWorker,
  // One thread calls Wait, and others poll the tasks.
  kDedicated,
};

class Reactor {
 public:
  Reactor(const Reactor&) = delete;
  Reactor& operator=(const Reactor&) = delete;
  virtual ~Reactor() = default;

  // Calls the wakers of whatever is ready, sleeping first if nothing is, until
  // an event, Notify or `deadline`. Instant::Min() never sleeps. It may return
  // early. Returns whether it woke anything.
  virtual bool Wait(Instant deadline) = 0;

  // Ends the current Wait, or the next one that would sleep.
  virtual void Notify() = 0;

  // Takes over a non-blocking socket or, for PollReadiness alone, a descriptor
  // of any kind. Other descriptors may share its open file.
  virtual SourcePtr Open(Descriptor socket, Protocol protocol) = 0;

  // These default to the kernel's clock and sockets. Listen and Connect make a
  // TCP or Unix stream, by the address. Connect only starts: the source's
  // PollConnect gives the verdict.
  virtual Instant Now() const;
  virtual IoResult Listen(const RawAddress& address, const BindOptions& options,
                          NewSocket& listener);
  virtual IoResult Connect(const RawAddress& address, NewSocket& connection);
  virtual IoResult BindUdp(const RawAddress& address,
                           const BindOptions& options, NewSocket& socket);

  // Optional. Takes on `call`, and completes it by the end of Shutdown or,
  // under Sharing::kExclusive, of Leave. False leaves it to the blocking pool.
  virtual bool StartFileCall(FileCall& /*call*/) { return false; }

  // Bracket a thread's time as the one that calls Wait.
  virtual void Enter() {}
  virtual void Leave() {}

  // Makes every source give kRuntimeEnded, wakes their waiters, and returns
  // once the kernel has finished with this reactor's memory.
  void Shutdown();

  const std::string& name() const { return name_; }

  // Sources may move between the reactors of one family. Set before any use.
  void set_family(const void* family) { family_ = family; }
  bool IsSiblingOf(const Reactor& other) const {
    return family_ == other.family_;
  }

 protected:
  explicit Reactor(std::string_view name) : name_(name) {}

  // Every source that is at home here. The caller releases each.
  std::vector<Source*> RetainSources();

  // The last step of Shutdown.
  virtual void Drain() {}

 private:
  friend class Source;

  // Called under the source's lock.
  void Adopt(Source& source);
  void Forget(Source& source);

  const std::string name_;
  const void* family_ = this;
  internal::Mutex sources_mutex_;
  internal::List<Source> sources_ ABSL_GUARDED_BY(sources_mutex_);
};

// An executor calls this once for each reactor that it needs.
using ReactorFactory =
    std::function<absl::StatusOr<std::unique_ptr<Reactor>>(Sharing)>;

// The kernel's monotonic clock.
Instant MonotonicNow();

}  // namespace pollen

#endif  // POLLEN_REACTORS_REACTOR_H_
