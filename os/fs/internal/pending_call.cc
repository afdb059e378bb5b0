#include "pollen/os/fs/internal/pending_call.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "pollen/executors/runtime_handle.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/waker.h"
#include "pollen/reactors/driver.h"

namespace pollen::internal {
namespace {

using enum FileCall::Kind;

int Open(const char* path, int flags, mode_t mode) {
  const int fd = ::open(path, flags, mode);
  if (fd >= 0 || errno != EWOULDBLOCK) return fd;
  // A file server has a lease on it, which the kernel ends within a set time.
  struct stat info{};
  const bool leased = ::stat(path, &info) == 0 && S_ISREG(info.st_mode);
  return ::open(path, leased ? flags & ~O_NONBLOCK : flags, mode);
}

int Sync(int fd, [[maybe_unused]] bool data_only) {
#ifdef F_FULLFSYNC
  // On macOS, fsync stops at the drive's cache. Not every file system has this.
  const int result = ::fcntl(fd, F_FULLFSYNC);
  return result == 0 || errno == EIO ? result : ::fsync(fd);
#else
  return data_only ? ::fdatasync(fd) : ::fsync(fd);
#endif
}

off_t Size(int fd) {
  struct stat info{};
  if (::fstat(fd, &info) != 0) return -1;
  return S_ISBLK(info.st_mode) ? ::lseek(fd, 0, SEEK_END) : info.st_size;
}

int Truncate(int fd, off_t size) {
  // ext4 writes a file out on closing if it was cut to nothing, even from
  // nothing. A new file should not pay for that.
  if (size == 0 && Size(fd) == 0 && ::futimens(fd, nullptr) == 0) return 0;
  return ::ftruncate(fd, size);
}

// Gives -1 and sets errno on failure.
ssize_t CallBlocking(const FileCall& call) {
  switch (call.kind) {
    case kOpen:
      return Open(call.data, call.flags, call.mode);
    case kRead:
      return ::pread(call.fd, call.data, call.size, call.offset);
    case kWrite:
      return call.offset == FileCall::kAtEnd
                 ? ::write(call.fd, call.data, call.size)
                 : ::pwrite(call.fd, call.data, call.size, call.offset);
    case kSync:
    case kSyncData:
      return Sync(call.fd, call.kind == kSyncData);
    case kSize:
      return Size(call.fd);
    case kTruncate:
      return Truncate(call.fd, call.offset);
    case kClose:
      break;
  }
  // Never repeated: the number is free again even when close fails.
  return ::close(call.fd) == 0 || errno == EINTR ? 0 : -1;
}

Semaphore::Permit Use(OpenFile& file) {
  std::optional<Semaphore::Permit> use = file.uses().TryAcquire();
  if (use.has_value()) return *std::move(use);
  Misuse(
      "a File was closed while another operation on it was pending. Await or "
      "drop that first.");
}

}  // namespace

// Shared by the PendingCall and by whoever is making the call, who alone uses
// the members above mutex_ until Finish. The reactor wakes it when done.
class PendingCall::State final : public CountedWakeable {
 public:
  State(OpenFile* file, FileCall call, Semaphore::Permit permit,
        std::string_view input)
      : file_(file == nullptr ? nullptr : file->shared_from_this()),
        permit_(std::move(permit)),
        buffer_(std::make_unique_for_overwrite<char[]>(call.size)),
        call_(std::move(call)) {
    std::ranges::copy(input, buffer_.get());
    call_.data = buffer_.get();
    if (file == nullptr) return;
    if (call_.kind != kClose) use_ = Use(*file);
    call_.fd = file->fd();
  }

  void Start(Reactor& reactor) {
    if (call_.kind == kClose) file_->TakeDescriptor().Release();
    if (file_ != nullptr && file_->is_character_device()) return StartJob();
    call_.done = Reference();
    if (reactor.StartFileCall(call_)) return;
    call_.done = Waker();
    StartJob();
  }

  void Wake() noexcept override {
    if (call_.result == -ECANCELED || !Advance(call_.result)) StartJob();
  }

  Poll<IoResult> PollFinished(Context& cx) {
    Waker previous = cx.waker();  // Released after the lock.
    const MutexLock lock(mutex_);
    if (stage_ == Stage::kFinished) return Ready(result_);
    std::swap(waiter_, previous);
    return Pending();
  }

  void Abandon(OpenFile* file) {
    Waker waiter;  // Released after the lock.
    const MutexLock lock(mutex_);
    abandoned_ = true;
    std::swap(waiter_, waiter);
    if (stage_ != Stage::kInFlight) {
      KeepFailure(file);
    } else if (has_inode_turn()) {
      // Relaxed: what comes after the drop is ordered by whoever dropped it.
      file->inode().unattended.store(true, std::memory_order_relaxed);
    }
  }

 private:
  friend class PendingCall;

  enum class Stage : uint8_t { kInFlight, kLettingGo, kFinished };

  // Ends the call even if the pool, which has closed, never runs it.
  class Job {
   public:
    explicit Job(State& state) : state_(state.Reference()) {}
    Job(Job&&) = default;
    ~Job() {
      if (state_) Run(/*refused=*/true);
    }
    void operator()() { Run(/*refused=*/false); }

   private:
    void Run(bool refused) {
      const Waker state = std::move(state_);
      static_cast<State*>(state.target())->RunBlocking(refused);
    }

    Waker state_;  // For its reference count.
  };

  bool has_inode_turn() const {
    return call_.kind == kWrite || call_.kind == kTruncate;
  }

  bool is_sync() const {
    return call_.kind == kSync || call_.kind == kSyncData;
  }

  Waker Reference() {
    Retain();
    return Waker::Adopt(this);
  }

  bool is_abandoned() {
    const MutexLock lock(mutex_);
    return abandoned_;
  }

  void StartJob() {
    if (!SkipIfUnwanted()) runtime_.SpawnBlocking(Job(*this)).Detach();
  }

  bool must_run() const { return call_.kind == kWrite || call_.kind == kClose; }

  bool SkipIfUnwanted() {
    if (must_run() || !is_abandoned()) return false;
    Finish(0);
    return true;
  }

  void RunBlocking(bool refused) {
    if (SkipIfUnwanted()) return;
    if (refused && !must_run()) return Finish(kRuntimeEnded);
    while (true) {
      const ssize_t count = CallBlocking(call_);
      const IoResult result = count < 0 ? -errno : count;
      if (result != -EINTR && Advance(result)) return;
    }
  }

  // Takes the result of one system call. Returns false if a write has more.
  bool Advance(IoResult result) {
    if (call_.kind == kOpen && result >= 0) {
      opened_ = Descriptor(static_cast<int>(result));
    }
    if (call_.kind == kWrite && result == 0) result = -EIO;
    if (call_.kind == kWrite && result > 0) {
      written_ += result;
      call_.data += result;
      call_.size -= result;
      if (call_.offset != FileCall::kAtEnd) call_.offset += result;
      if (call_.size > 0) return false;
    }
    Finish(result);
    return true;
  }

  // Lets go of the file before the waiter hears, so that dropping the File then
  // closes it at once. That wakes others, and so cannot be done under the lock.
  void Finish(IoResult result) {
    {
      const MutexLock lock(mutex_);
      result_ = result;
      stage_ = Stage::kLettingGo;
      if (abandoned_ || is_sync()) KeepFailure(file_.get());
      if (abandoned_ && has_inode_turn()) {
        // Pairs with the acquire in OpenFile::is_settled.
        file_->inode().unattended.store(false, std::memory_order_release);
      }
    }
    permit_.Release();
    use_.Release();
    file_ = nullptr;
    Waker waiter;
    {
      const MutexLock lock(mutex_);
      stage_ = Stage::kFinished;
      std::swap(waiter_, waiter);
    }
    std::move(waiter).Wake();
  }

  void KeepFailure(OpenFile* file) const {
    // EINVAL is from a device that has nothing to sync.
    const bool loses_data = must_run() || (is_sync() && result_ != -EINVAL &&
                                           result_ != kRuntimeEnded);
    if (result_ >= 0 || !loses_data) return;
    file->KeepFailure(FileError(result_, NameOf(call_.kind), file->name()));
  }

  const RuntimeHandle runtime_ = RuntimeHandle::Current();
  std::shared_ptr<OpenFile> file_;
  Semaphore::Permit permit_;
  Semaphore::Permit use_;
  const std::unique_ptr<char[]> buffer_;
  FileCall call_;
  size_t written_ = 0;
  Descriptor opened_;
  IoResult result_ = 0;

  Mutex mutex_;
  Waker waiter_ ABSL_GUARDED_BY(mutex_);
  Stage stage_ ABSL_GUARDED_BY(mutex_) = Stage::kInFlight;
  bool abandoned_ ABSL_GUARDED_BY(mutex_) = false;
};

PendingCall::PendingCall(OpenFile* file, FileCall call,
                         Semaphore::Permit permit, std::string_view input)
    : file_(file),
      state_(new State(file, std::move(call), std::move(permit), input)) {}

PendingCall::~PendingCall() {
  if (started_ && !received_) state_->Abandon(file_);
  state_->Release();
}

void PendingCall::Start(Context& cx) {
  if (!std::exchange(started_, true)) state_->Start(Driver::Of(cx).reactor());
}

Poll<IoResult> PendingCall::PollFinished(Context& cx) {
  Start(cx);
  const Poll<IoResult> result = state_->PollFinished(cx);
  received_ = result.is_ready();
  return result;
}

const char* PendingCall::data() const { return state_->buffer_.get(); }
size_t PendingCall::written() const { return state_->written_; }
Descriptor PendingCall::TakeOpened() { return std::move(state_->opened_); }

}  // namespace pollen::internal
