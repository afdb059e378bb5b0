// What a File shares with its calls in flight. Thread-safe.

#ifndef POLLEN_OS_FS_INTERNAL_OPEN_FILE_H_
#define POLLEN_OS_FS_INTERNAL_OPEN_FILE_H_

#include <sys/stat.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/sync/semaphore.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/file_call.h"
#include "pollen/reactors/source.h"

namespace pollen::internal {

// "<operation> <name>: <cause>", for a negative `result`. `hint` goes between.
absl::Status FileError(IoResult result, std::string_view operation,
                       std::string_view name, std::string_view hint = {});

// The operation, as errors name it.
std::string_view NameOf(FileCall::Kind kind);

// Orders the writes and truncations of a file, however often it is open.
struct Inode {
  Semaphore turn{1};
  // Whether nobody awaits the call that has the turn. Its clearing releases to
  // the acquire in OpenFile::is_settled.
  std::atomic<bool> unattended = false;
};

class OpenFile : public std::enable_shared_from_this<OpenFile> {
 public:
  enum class Origin : uint8_t { kOpened, kAdopted };

  // Refuses what is not a file, and then leaves `descriptor` as it was.
  static absl::StatusOr<std::shared_ptr<OpenFile>> Create(
      Descriptor&& descriptor, std::string name, Origin origin);

  OpenFile(Descriptor descriptor, std::string name, Origin origin,
           const struct stat& info, int flags, uint64_t offset);
  ~OpenFile();

  int fd() const { return descriptor_.get(); }
  const std::string& name() const { return name_; }
  bool is_writable() const { return writable_; }
  bool appends() const { return appends_; }
  bool is_regular() const { return S_ISREG(type_); }
  // The ring would wait on one in spite of O_NONBLOCK.
  bool is_character_device() const { return S_ISCHR(type_); }
  uint64_t size_when_opened() const { return size_when_opened_; }

  // Relaxed: callers order their own uses of the position.
  uint64_t position() const {
    return position_.load(std::memory_order_relaxed);
  }
  void set_position(uint64_t position) {
    position_.store(position, std::memory_order_relaxed);
  }

  // A call waits in just one of these three lines, and starts in the poll that
  // gets the permit. So a future that is withdrawn holds nothing up.
  Inode& inode() { return *inode_; }
  // For reads and sizes. It bounds what dropped calls can pile up.
  Semaphore& slots() { return slots_; }
  // The kernel reports a failure to one sync only, so the next has to wait and
  // see what that got.
  Semaphore& sync_turn() { return sync_turn_; }

  // Each call holds one while it has the descriptor. Close waits for them all.
  Semaphore& uses() { return uses_; }

  // Whether there is no unattended call to wait for, and no failure to give.
  bool is_settled() const {
    // Pairs with the release in PendingCall. That comes after KeepFailure, so
    // the second load can be relaxed.
    return !inode_->unattended.load(std::memory_order_acquire) &&
           !failed_.load(std::memory_order_relaxed);
  }

  // The first failure that may have lost data.
  void KeepFailure(absl::Status failure);
  absl::Status GiveFailure();

  // Reads without waiting for a disk, or gives kWouldBlock.
  IoResult ReadCached(std::span<char> buffer, uint64_t offset);

  // No call may be in flight.
  Descriptor TakeDescriptor();

 private:
  Descriptor descriptor_;
  const std::string name_;
  const Origin origin_;
  const mode_t type_;
  const bool writable_;
  const bool appends_;
  const uint64_t size_when_opened_;
  const uint64_t first_position_;
  const std::shared_ptr<Inode> inode_;
  std::atomic<uint64_t> position_;
  std::atomic<bool> reads_cached_ = true;
  std::atomic<bool> failed_ = false;
  Semaphore slots_{256};
  Semaphore sync_turn_{1};
  Semaphore uses_{Semaphore::kMaxPermits};

  Mutex mutex_;
  absl::Status failure_ ABSL_GUARDED_BY(mutex_);
  bool failure_given_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace pollen::internal

#endif  // POLLEN_OS_FS_INTERNAL_OPEN_FILE_H_
