// The EventQueue of Linux, over libkqueue 2.3.1. tools/bazel defines
// POLLEN_LIBKQUEUE as that library's path.
//
// The library differs from a kernel in four ways that this file hides:
//
// Q1. A descriptor number can have only one filter.
// Q2. Reporting an error takes it from the socket, so that a reset would read
//     as a clean end and a refused connect would never finish.
// Q3. A fetch uses a filter that another thread has just deleted and freed.
// Q4. A closed queue is freed by a thread that races with the next kqueue().
//
// One difference shows: it refuses an eventfd, so WaitFd falls back on a timer.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/base/config.h"
#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/kqueue/event_queue.h"

#ifdef ABSL_HAVE_LEAK_SANITIZER
#include <sanitizer/lsan_interface.h>
#endif

namespace pollen::internal {
namespace {

class Library {
 public:
  static absl::StatusOr<Library*> Get() {
    static const absl::NoDestructor<absl::StatusOr<Library*>> kLibrary(Load());
    return *kLibrary;
  }

  // Q4: queues are reused, never closed. Gives -1 and sets errno on failure.
  int TakeQueue() {
    const std::lock_guard lock(mutex_);
    if (idle_queues_.empty()) {
#ifdef ABSL_HAVE_LEAK_SANITIZER
      // Its only pointer to a queue is in memory that is not searched.
      const __lsan::ScopedDisabler not_a_leak;
#endif
      return kqueue_();
    }
    const int queue = idle_queues_.back();
    idle_queues_.pop_back();
    return queue;
  }

  void ReturnQueue(int queue) {
    const std::lock_guard lock(mutex_);
    idle_queues_.push_back(queue);
  }

  int Apply(int queue, const Kevent& change) const {
    return kevent_(queue, &change, 1, nullptr, 0, nullptr) < 0 ? errno : 0;
  }

  std::span<Kevent> Fetch(int queue, std::span<Kevent> room,
                          const timespec* timeout) const {
    const int count = kevent_(queue, nullptr, 0, room.data(),
                              static_cast<int>(room.size()), timeout);
    return room.first(count < 0 ? 0 : count);
  }

 private:
  static absl::StatusOr<Library*> Load() {
#ifdef POLLEN_LIBKQUEUE
    void* const handle = ::dlopen(POLLEN_LIBKQUEUE, RTLD_NOW);
    if (handle == nullptr) {
      return absl::FailedPreconditionError(
          absl::StrCat("kqueue cannot start: ", ::dlerror(),
                       "; rebuild with tools/bazel, or use epoll"));
    }
    auto* const library = new Library;
    library->kqueue_ =
        reinterpret_cast<decltype(kqueue_)>(::dlsym(handle, "kqueue"));
    library->kevent_ =
        reinterpret_cast<decltype(kevent_)>(::dlsym(handle, "kevent"));
    return library;
#else
    return absl::UnimplementedError(
        "kqueue cannot start: it is for macOS and FreeBSD, and this Linux "
        "build has no libkqueue to emulate it; use epoll or io_uring");
#endif
  }

  int (*kqueue_)() = nullptr;
  int (*kevent_)(int, const Kevent*, int, Kevent*, int,
                 const timespec*) = nullptr;
  std::mutex mutex_;
  std::vector<int> idle_queues_;
};

class EmulatedQueue final : public EventQueue {
 public:
  EmulatedQueue(Library& library, int queue)
      : library_(library), queue_(queue) {}
  ~EmulatedQueue() override { library_.ReturnQueue(queue_); }

  // Returns zero or an errno.
  int Start() {
    if (const int error = ReserveAliases(2)) return error;
    return ChangeInterrupter(EV_ADD | EV_CLEAR, 0);
  }

  int Apply(std::span<const Kevent> changes) override {
    for (const Kevent& change : changes) {
      const int error = change.filter == EVFILT_USER
                            ? library_.Apply(queue_, change)
                            : ApplyToSocket(change);
      if (error != 0) return error;
    }
    return 0;
  }

  std::span<Kevent> Fetch(std::span<Kevent> room,
                          const timespec* timeout) override {
    std::unique_lock next(next_in_line_);
    const std::lock_guard lock(in_library_);
    next.unlock();
    return library_.Fetch(queue_, room, timeout);
  }

 private:
  // A file, and an index into aliases_. epoll takes each such pair only once.
  using Seat = std::tuple<dev_t, ino_t, size_t>;

  int ReserveAliases(size_t count) {
    while (aliases_.size() < count) {
      Descriptor alias(::fcntl(queue_, F_DUPFD_CLOEXEC, 0));
      if (!alias) return errno;
      aliases_.push_back(std::move(alias));
    }
    return 0;
  }

  // Q1, Q2: the library sees a socket only for the length of a change, under
  // an alias that no other filter of that file has. The epoll entry that it
  // makes lasts as long as the socket, but its later calls on the alias reach
  // no socket. So a socket costs no further descriptor, and can be added when
  // the table is full, unless a duplicate of it is here already.
  int ApplyToSocket(const Kevent& change) {
    const std::lock_guard next(next_in_line_);
    const std::pair filter(change.ident, change.filter);
    if ((change.flags & EV_DELETE) != 0) {
      const auto held = seats_.extract(filter);
      if (held.empty()) return ENOENT;
      taken_.erase(held.mapped());
      return ApplyUnderAlias(change, std::get<2>(held.mapped()));
    }
    struct stat file{};
    if (::fstat(static_cast<int>(change.ident), &file) != 0) return errno;
    // The library leaks a filter each time it refuses a file of no type.
    if ((file.st_mode & S_IFMT) == 0) return ENOTSUP;
    Seat seat(file.st_dev, file.st_ino, 0);
    size_t& index = std::get<2>(seat);
    while (taken_.contains(seat)) ++index;
    if (const int error = ReserveAliases(index + 1)) return error;
    if (const int error = ApplyUnderAlias(change, index)) return error;
    taken_.insert(seat);
    seats_.emplace(filter, seat);
    return 0;
  }

  int ApplyUnderAlias(Kevent change, size_t index) {
    const int socket = static_cast<int>(change.ident);
    const int alias = aliases_[index].get();
    // All 64 bits name the filter, and the low 32 are taken as the descriptor.
    change.ident = uint64_t{change.ident} << 32 | alias;

    // Q3, and a fetch must not find the alias in use either.
    std::unique_lock lock(in_library_, std::try_to_lock);
    if (!lock) {
      ChangeInterrupter(0, NOTE_TRIGGER);
      lock.lock();
    }
    if (::dup3(socket, alias, O_CLOEXEC) < 0) return errno;
    const int error = library_.Apply(queue_, change);
    ::dup3(queue_, alias, O_CLOEXEC);
    return error;
  }

  int ChangeInterrupter(uint16_t flags, uint32_t note) {
    return library_.Apply(queue_,
                          {UINTPTR_MAX, EVFILT_USER, flags, note, 0, nullptr});
  }

  Library& library_;
  const int queue_;
  // Held while taking in_library_, so that an interrupted fetch cannot go back
  // to sleep ahead of the change that interrupted it.
  std::mutex next_in_line_;
  std::mutex in_library_;

  // Guarded by next_in_line_.
  std::vector<Descriptor> aliases_;
  std::map<std::pair<uintptr_t, int16_t>, Seat> seats_;  // By ident and filter.
  std::set<Seat> taken_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<EventQueue>> EventQueue::Open() {
  POLLEN_ASSIGN_OR_RETURN(Library* const library, Library::Get());
  const int descriptor = library->TakeQueue();
  if (descriptor < 0) return ErrnoStatus(errno, "kqueue cannot start: kqueue");
  auto queue = std::make_unique<EmulatedQueue>(*library, descriptor);
  if (const int error = queue->Start()) {
    return ErrnoStatus(error, "kqueue cannot start: libkqueue");
  }
  return queue;
}

}  // namespace pollen::internal
