// File: a file that tasks read and write without blocking a worker. It is a
// Reader and a Writer.
//
//   POLLEN_CO_ASSIGN_OR_RETURN(File log,
//                              co_await File::Open(path, {.append = true}));
//   POLLEN_CO_RETURN_IF_ERROR(co_await log.WriteAll(line));
//
// On Linux, a read of cached data is answered at once. Other calls go to the
// ring on io_uring, and otherwise to the blocking pool, with buffers of their
// own: dropping a future never waits, and leaves nothing pointing at yours.
//
// Order: a write or truncation that has begun goes on when its future or its
// File is dropped, or its runtime ends. Every later operation on that file,
// through any File in the process, comes after it. On a device such as
// /dev/null, each File has an order of its own.
//
// Errors name the operation and the path, and keep errno (see ErrnoOf). When a
// sync fails, or a write that nobody awaits, data may have been lost, so every
// later read, write, sync or Close of that File gives that error too. If nobody
// receives it, the task error handler does.
//
// Threads: any task of any runtime may use it, several at once, but only one
// at a time should use the position. Writes to one file take turns in the order
// of their first polls, so keep polling one that waits, or drop it: one that is
// left in a single_thread runtime between calls of BlockOn holds up the rest.
// Lifetime: it must outlive its futures, though it may be moved meanwhile, and
// so must the buffers given to them. Dropping it closes the descriptor, once no
// call is using that. On a network file system closing can block: use Close.

#ifndef POLLEN_OS_FS_FILE_H_
#define POLLEN_OS_FS_FILE_H_

#include <sys/types.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/reactors/descriptor.h"  // IWYU pragma: export

namespace pollen {
namespace internal {

class OpenFile;

// A copy of any kind of string, or of a std::filesystem::path.
struct Path {
  template <typename T>
    requires std::constructible_from<std::string, const T&>
  Path(const T& path) : text(path) {}  // NOLINT(google-explicit-constructor)

  std::string text;
};

}  // namespace internal

// `append`, `create`, `create_new` and `truncate` each imply `write`. A file
// that is not opened to write is opened to read.
struct FileOptions {
  bool read = false;
  bool write = false;
  bool append = false;  // Writes go to the end, and leave the position alone.
  bool create = false;  // If it is missing.
  bool create_new = false;  // Gives kAlreadyExists if the name is taken.
  bool truncate = false;
  mode_t permissions = 0666;  // Of a file that it creates, less the umask.
};

enum class SeekFrom : uint8_t { kStart, kCurrent, kEnd };

class File {
 public:
  // Opens a regular file, a disk, or a device such as /dev/null. A directory
  // gives EISDIR. A pipe, socket or terminal, which could keep a call waiting
  // for ever, is refused at once. Child processes do not inherit the file.
  // If dropped: no descriptor leaks. It may have been created or truncated.
  static Async<absl::StatusOr<File>> Open(internal::Path path,
                                          FileOptions options = {});

  // Opens an empty file to write, replacing what it held.
  static Async<absl::StatusOr<File>> Create(internal::Path path) {
    return Open(std::move(path), {.create = true, .truncate = true});
  }

  // Takes over a descriptor of a kind that Open accepts, without O_DIRECT, and
  // makes it close-on-exec. On an error the caller keeps it. The position
  // starts at its offset, and is stored there on closing. `name` is for errors.
  static absl::StatusOr<File> Adopt(Descriptor&& descriptor,
                                    std::string_view name = {});

  File(File&&) noexcept = default;
  File& operator=(File&&) noexcept = default;

  // These four ignore the position. An offset plus a size may be up to
  // 2^63 - 1. A file that is open to append refuses the writes.

  // Fills `buffer`, unless the file ends first, and gives the count.
  // If dropped: the file is as it was.
  Async<absl::StatusOr<size_t>> ReadAt(std::span<char> buffer, uint64_t offset);

  // Each finishes once the kernel has the bytes. WriteAt takes up to 1 MiB.
  // If dropped, or on an error: a prefix may be written.
  Async<absl::StatusOr<size_t>> WriteAt(std::string_view bytes,
                                        uint64_t offset);
  Async<absl::Status> WriteAllAt(std::string_view bytes, uint64_t offset);

  // Cuts the file, or extends it with zeros. If dropped: it may still happen.
  Async<absl::Status> Truncate(uint64_t size);

  // Reads at the position, and gives the count, which is zero at the end.
  // If dropped: nothing is lost.
  Async<absl::StatusOr<size_t>> Read(std::span<char> buffer);

  // Finishes once the kernel has all the bytes, so it needs no Flush. Up to
  // 1 MiB is appended in one piece. If dropped, or on an error: a prefix may be
  // written, and the position is just past it.
  Async<absl::Status> WriteAll(std::string_view bytes);

  // Takes up to 1 MiB, and gives the count as soon as it has begun to write
  // that. Flush tells how it went, and makes it visible to other processes.
  // If dropped: it took nothing.
  Async<absl::StatusOr<size_t>> Write(std::string_view bytes);

  // Each waits until the kernel has what Write took and what dropped writes had
  // begun. The file stays open. If dropped: it can be called again.
  Async<absl::Status> Flush();
  Async<absl::Status> Shutdown() { return Flush(); }

  // Gives the new position, which may be past the end.
  // If dropped: the position is as it was.
  Async<absl::StatusOr<uint64_t>> Seek(int64_t offset,
                                       SeekFrom from = SeekFrom::kStart);
  uint64_t position() const;

  // Files in /proc and /sys give a size that is not their length.
  // If dropped: nothing changes.
  Async<absl::StatusOr<uint64_t>> Size();

  // Each flushes, and waits until the disk has the file. SyncData leaves out
  // metadata that a read does not need. If dropped: it can be called again.
  Async<absl::Status> Sync();
  Async<absl::Status> SyncData();

  // Flushes and closes, and gives the error of either. It takes the file at
  // once, as a move does, and no other operation may be pending. A second Close
  // does nothing. If dropped: the same as dropping the File.
  Async<absl::Status> Close();

  // For flock and the like. Do not close it.
  int native_handle() const;

 private:
  friend Async<absl::StatusOr<std::string>> ReadFile(internal::Path, size_t);

  explicit File(std::shared_ptr<internal::OpenFile> file)
      : file_(std::move(file)) {}

  internal::OpenFile& file() const;

  std::shared_ptr<internal::OpenFile> file_;
};

// Gives all of a file, whatever its size claims, or kResourceExhausted if that
// is over `limit` bytes. If dropped: the file is as it was.
Async<absl::StatusOr<std::string>> ReadFile(internal::Path path, size_t limit);

// Creates or replaces a file, in place and without syncing. `bytes` must
// outlive the future. If dropped, or on an error: it may hold a prefix.
Async<absl::Status> WriteFile(internal::Path path, std::string_view bytes);

}  // namespace pollen

#endif  // POLLEN_OS_FS_FILE_H_
