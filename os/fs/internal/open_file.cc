#include "pollen/os/fs/internal/open_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/executors/task_error.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::internal {
namespace {

std::shared_ptr<Inode> InodeOf(const struct stat& info) {
  using Key = std::pair<dev_t, ino_t>;
  static constinit Mutex mutex;  // Guards `inodes`.
  static absl::NoDestructor<std::map<Key, std::weak_ptr<Inode>>> inodes;

  // All who open /dev/null would otherwise wait for each other.
  if (S_ISCHR(info.st_mode)) return std::make_shared<Inode>();
  const Key key(info.st_dev, info.st_ino);
  const MutexLock lock(mutex);
  std::weak_ptr<Inode>& entry = (*inodes)[key];
  if (std::shared_ptr<Inode> known = entry.lock()) return known;
  std::shared_ptr<Inode> made(new Inode, [key](Inode* inode) {
    delete inode;
    const MutexLock erasing(mutex);
    // The file may have been opened again since the last owner let go.
    const auto found = inodes->find(key);
    if (found != inodes->end() && found->second.expired()) inodes->erase(found);
  });
  entry = made;
  return made;
}

}  // namespace

absl::Status FileError(IoResult result, std::string_view operation,
                       std::string_view name, std::string_view hint) {
  std::string what = absl::StrCat(operation, " ", name);
  if (result == kRuntimeEnded) {
    return absl::FailedPreconditionError(
        absl::StrCat(what, ": the runtime has ended"));
  }
  if (!hint.empty()) absl::StrAppend(&what, " (", hint, ")");
  return ErrnoStatus(static_cast<int>(-result), what);
}

std::string_view NameOf(FileCall::Kind kind) {
  switch (kind) {
    using enum FileCall::Kind;
    case kOpen:
      return "open";
    case kRead:
      return "read";
    case kWrite:
      return "write";
    case kSync:
    case kSyncData:
      return "sync";
    case kSize:
      return "stat";
    case kTruncate:
      return "truncate";
    case kClose:
      break;
  }
  return "close";
}

absl::StatusOr<std::shared_ptr<OpenFile>> OpenFile::Create(
    Descriptor&& descriptor, std::string name, Origin origin) {
  const auto refuse = [&](int error, std::string_view hint = {}) {
    return FileError(-error, origin == Origin::kOpened ? "open" : "adopt", name,
                     hint);
  };
  const int fd = descriptor.get();
  struct stat info{};
  if (::fstat(fd, &info) != 0) return refuse(errno);
  if (S_ISDIR(info.st_mode)) return refuse(EISDIR);
  const bool device = S_ISCHR(info.st_mode);
  const off_t offset = ::lseek(fd, 0, SEEK_CUR);
  if (offset < 0 || S_ISFIFO(info.st_mode) || (device && ::isatty(fd) != 0)) {
    return refuse(ESPIPE, "a pipe, socket or terminal is not a file");
  }
  const int flags = ::fcntl(fd, F_GETFL);
#ifdef O_DIRECT
  if ((flags & O_DIRECT) != 0) return refuse(EINVAL, "it has O_DIRECT");
#endif
  // A device must never wait. The ring has to, for a disk.
  const int wanted = device ? flags | O_NONBLOCK : flags & ~O_NONBLOCK;
  if (wanted != flags && ::fcntl(fd, F_SETFL, wanted) != 0) {
    return refuse(errno);
  }
  if (origin == Origin::kAdopted) ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  return std::make_shared<OpenFile>(std::move(descriptor), std::move(name),
                                    origin, info, flags, offset);
}

OpenFile::OpenFile(Descriptor descriptor, std::string name, Origin origin,
                   const struct stat& info, int flags, uint64_t offset)
    : descriptor_(std::move(descriptor)),
      name_(std::move(name)),
      origin_(origin),
      type_(info.st_mode),
      writable_((flags & O_ACCMODE) != O_RDONLY),
      appends_((flags & O_APPEND) != 0),
      size_when_opened_(info.st_size),
      first_position_(offset),
      inode_(InodeOf(info)),
      position_(offset) {}

OpenFile::~OpenFile() {
  TakeDescriptor();
  if (!failure_.ok() && !failure_given_) {
    ReportUnreceived(failure_, std::source_location::current());
  }
}

void OpenFile::KeepFailure(absl::Status failure) {
  const MutexLock lock(mutex_);
  failure_.Update(std::move(failure));
  failed_.store(true, std::memory_order_relaxed);  // See is_settled.
}

absl::Status OpenFile::GiveFailure() {
  const MutexLock lock(mutex_);
  failure_given_ = !failure_.ok();
  return failure_;
}

IoResult OpenFile::ReadCached([[maybe_unused]] std::span<char> buffer,
                              [[maybe_unused]] uint64_t offset) {
  // Relaxed, here and below: only a hint.
  if (!reads_cached_.load(std::memory_order_relaxed)) return kWouldBlock;
#ifdef RWF_NOWAIT
  const iovec piece{buffer.data(), buffer.size()};
  const ssize_t count =
      ::preadv2(fd(), &piece, 1, static_cast<off_t>(offset), RWF_NOWAIT);
  if (count > 0) return count;
  if (count == 0) {
    // Linux 5.9 and 5.10 can give zero before the end.
    struct stat info{};
    const bool at_end = ::fstat(fd(), &info) == 0 && is_regular() &&
                        std::cmp_greater_equal(offset, info.st_size);
    return at_end ? 0 : kWouldBlock;
  }
  if (errno == EAGAIN) return kWouldBlock;
#endif
  // The file system cannot, or there is an error that the call will meet too.
  reads_cached_.store(false, std::memory_order_relaxed);
  return kWouldBlock;
}

Descriptor OpenFile::TakeDescriptor() {
  // As fclose does, for those who share the offset, such as a shell.
  if (descriptor_ && origin_ == Origin::kAdopted &&
      position() != first_position_) {
    ::lseek(fd(), static_cast<off_t>(position()), SEEK_SET);
  }
  return std::move(descriptor_);
}

}  // namespace pollen::internal
