#include "pollen/os/fs/file.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/status_macros.h"
#include "pollen/future/sync/semaphore.h"
#include "pollen/net/byte_stream.h"
#include "pollen/os/fs/internal/open_file.h"
#include "pollen/os/fs/internal/pending_call.h"
#include "pollen/reactors/file_call.h"

namespace pollen {
namespace {

using internal::FileError;
using internal::NameOf;
using internal::OpenFile;
using internal::PendingCall;
using enum FileCall::Kind;

constexpr uint64_t kMaxOffset = std::numeric_limits<int64_t>::max();
constexpr size_t kMaxCallSize = size_t{1} << 20;

// A task copies about 2 MiB from the cache before others get their turn (R7).
constexpr size_t kMaxCachedRead = size_t{256} << 10;
constexpr IoResult kBytesPerBudgetUnit = 16 << 10;

// Empty for the file's position.
using Offset = std::optional<uint64_t>;

enum class Finish : uint8_t { kWhenWritten, kWhenBegun };

absl::Status CheckRange(const OpenFile& file, std::string_view operation,
                        uint64_t offset, size_t size) {
  if (offset <= kMaxOffset && size <= kMaxOffset - offset) [[likely]] {
    return absl::OkStatus();
  }
  return FileError(-EINVAL, operation, file.name(),
                   "the offset is negative or past the limit of 2^63 - 1");
}

absl::Status CheckChange(const OpenFile& file, FileCall::Kind kind,
                         uint64_t offset, size_t size) {
  if (!file.is_writable()) {
    return FileError(-EBADF, NameOf(kind), file.name(),
                     "it is not open to write");
  }
  return CheckRange(file, NameOf(kind), offset, size);
}

// Waits for the write or truncation that nobody awaits, if there is one.
Async<absl::Status> Settle(OpenFile& file) {
  if (file.is_settled()) co_return absl::OkStatus();
  (co_await file.inode().turn.Acquire()).Release();
  co_return file.GiveFailure();
}

// For a call without a buffer, which waits in `line`.
Async<absl::StatusOr<uint64_t>> Call(OpenFile& file, FileCall::Kind kind,
                                     Semaphore& line, uint64_t offset = 0) {
  Semaphore::Permit permit = co_await line.Acquire();
  POLLEN_CO_RETURN_IF_ERROR(file.GiveFailure());
  PendingCall call(&file,
                   {.kind = kind, .offset = static_cast<int64_t>(offset)},
                   std::move(permit));
  const IoResult result = co_await call.Finished();
  if (result >= 0) co_return result;
  POLLEN_CO_RETURN_IF_ERROR(file.GiveFailure());  // It keeps that of a sync.
  co_return FileError(result, NameOf(kind), file.name());
}

Async<absl::StatusOr<uint64_t>> SizeOf(OpenFile& file) {
  POLLEN_CO_RETURN_IF_ERROR(co_await Settle(file));
  co_return co_await Call(file, kSize, file.slots());
}

Async<absl::Status> SyncFile(OpenFile& file, FileCall::Kind kind) {
  POLLEN_CO_RETURN_IF_ERROR(co_await Settle(file));
  co_return (co_await Call(file, kind, file.sync_turn())).status();
}

Async<absl::Status> TruncateFile(OpenFile& file, uint64_t size) {
  POLLEN_CO_RETURN_IF_ERROR(CheckChange(file, kTruncate, size, 0));
  co_return (co_await Call(file, kTruncate, file.inode().turn, size)).status();
}

Future auto ReadCached(OpenFile& file, std::span<char> buffer,
                       uint64_t offset) {
  return PollFn([&file, buffer, offset](Context& cx) -> Poll<IoResult> {
    if (cx.ShouldYield()) return Pending();
    const IoResult count = file.ReadCached(
        buffer.first(std::min(buffer.size(), kMaxCachedRead)), offset);
    cx.Spend(1 + static_cast<int>(count / kBytesPerBudgetUnit));
    return Ready(count);
  });
}

Async<IoResult> ReadByCall(OpenFile& file, std::span<char> buffer,
                           uint64_t offset) {
  Semaphore::Permit slot = co_await file.slots().Acquire();
  PendingCall call(&file,
                   {.kind = kRead,
                    .size = std::min(buffer.size(), kMaxCallSize),
                    .offset = static_cast<int64_t>(offset)},
                   std::move(slot));
  const IoResult count = co_await call.Finished();
  if (count > 0) std::copy_n(call.data(), count, buffer.data());
  co_return count;
}

// Fills the buffer from an offset. From the position it takes one step, in the
// poll that finishes (R5).
Async<absl::StatusOr<size_t>> ReadFrom(OpenFile& file, std::span<char> buffer,
                                       Offset offset) {
  if (!file.is_settled()) POLLEN_CO_RETURN_IF_ERROR(co_await Settle(file));
  const uint64_t start = offset.value_or(file.position());
  POLLEN_CO_RETURN_IF_ERROR(CheckRange(file, "read", start, buffer.size()));
  size_t total = 0;
  while (total < buffer.size()) {
    const std::span<char> rest = buffer.subspan(total);
    IoResult count = co_await ReadCached(file, rest, start + total);
    if (count < 0) count = co_await ReadByCall(file, rest, start + total);
    if (count < 0) co_return FileError(count, "read", file.name());
    total += count;
    if (count == 0 || !offset.has_value()) break;
  }
  if (!offset.has_value()) file.set_position(start + total);
  co_return total;
}

Async<absl::StatusOr<size_t>> WriteSome(OpenFile& file, std::string_view bytes,
                                        Offset offset, Finish finish) {
  if (offset.has_value() && file.appends()) {
    co_return FileError(-EINVAL, "write", file.name(),
                        "a file that is open to append takes no offset");
  }
  Semaphore::Permit turn = co_await file.inode().turn.Acquire();
  const uint64_t start = file.appends() ? 0 : offset.value_or(file.position());
  POLLEN_CO_RETURN_IF_ERROR(CheckChange(file, kWrite, start, bytes.size()));
  POLLEN_CO_RETURN_IF_ERROR(file.GiveFailure());
  if (bytes.empty()) co_return 0;

  bytes = bytes.substr(0, kMaxCallSize);
  const bool moves = !offset.has_value() && !file.appends();
  if (moves) file.set_position(start + bytes.size());
  PendingCall call(&file,
                   {.kind = kWrite,
                    .size = bytes.size(),
                    .offset = file.appends() ? FileCall::kAtEnd
                                             : static_cast<int64_t>(start)},
                   std::move(turn), bytes);
  co_await call.Started();
  if (finish == Finish::kWhenBegun) co_return bytes.size();
  const IoResult result = co_await call.Finished();
  if (result >= 0) co_return bytes.size();
  if (moves) file.set_position(start + call.written());
  co_return FileError(result, "write", file.name());
}

Async<absl::Status> WriteEvery(OpenFile& file, std::string_view bytes,
                               Offset offset) {
  do {
    POLLEN_CO_ASSIGN_OR_RETURN(
        const size_t count,
        co_await WriteSome(file, bytes, offset, Finish::kWhenWritten));
    bytes.remove_prefix(count);
    if (offset.has_value()) *offset += count;
  } while (!bytes.empty());
  co_return absl::OkStatus();
}

Async<absl::StatusOr<uint64_t>> SeekTo(OpenFile& file, int64_t offset,
                                       SeekFrom from) {
  uint64_t position = from == SeekFrom::kCurrent ? file.position() : 0;
  if (from == SeekFrom::kEnd) {
    POLLEN_CO_ASSIGN_OR_RETURN(position, co_await SizeOf(file));
  }
  position += offset;  // Below zero, it wraps to past the limit.
  POLLEN_CO_RETURN_IF_ERROR(CheckRange(file, "seek", position, 0));
  file.set_position(position);
  co_return position;
}

Async<absl::Status> CloseFile(std::shared_ptr<OpenFile> file) {
  if (file == nullptr) co_return absl::OkStatus();
  const Semaphore::Permit every_use =
      co_await file->uses().Acquire(Semaphore::kMaxPermits);
  PendingCall call(file.get(), {.kind = kClose});
  const IoResult result = co_await call.Finished();
  if (result < 0) file->KeepFailure(FileError(result, "close", file->name()));
  co_return file->GiveFailure();
}

// Without O_TRUNC, by which a dropped open could erase a later write. With
// O_NONBLOCK, so that a FIFO does not wait for its other end.
int FlagsFor(const FileOptions& options) {
  int flags = O_RDONLY;
  if (options.write || options.append || options.create || options.create_new ||
      options.truncate) {
    flags = options.read ? O_RDWR : O_WRONLY;
  }
  if (options.append) flags |= O_APPEND;
  if (options.create) flags |= O_CREAT;
  if (options.create_new) flags |= O_CREAT | O_EXCL;
  return flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
}

}  // namespace

Async<absl::StatusOr<File>> File::Open(internal::Path path,
                                       FileOptions options) {
  std::string& name = path.text;
  if (name.find('\0') != std::string::npos) {
    co_return FileError(-EINVAL, "open", absl::Utf8SafeCEscape(name),
                        "the path holds a NUL");
  }
  if (options.permissions > 07777) {
    co_return FileError(-EINVAL, "open", name, "permissions are over 07777");
  }
  const std::string_view terminated(name.c_str(), name.size() + 1);
  PendingCall call(nullptr,
                   {.kind = kOpen,
                    .size = terminated.size(),
                    .flags = FlagsFor(options),
                    .mode = options.permissions},
                   {}, terminated);
  if (const IoResult result = co_await call.Finished(); result < 0) {
    co_return FileError(result, "open", name.empty() ? "\"\"" : name,
                        result == -ENXIO
                            ? "a pipe, socket or absent device is not a file"
                            : "");
  }
  POLLEN_CO_ASSIGN_OR_RETURN(
      std::shared_ptr<OpenFile> file,
      OpenFile::Create(call.TakeOpened(), std::move(name),
                       OpenFile::Origin::kOpened));
  if (options.truncate && !options.create_new && file->is_regular()) {
    POLLEN_CO_RETURN_IF_ERROR(co_await TruncateFile(*file, 0));
  }
  co_return File(std::move(file));
}

absl::StatusOr<File> File::Adopt(Descriptor&& descriptor,
                                 std::string_view name) {
  std::string shown = name.empty()
                          ? absl::StrCat("descriptor ", descriptor.get())
                          : std::string(name);
  POLLEN_ASSIGN_OR_RETURN(
      std::shared_ptr<OpenFile> file,
      OpenFile::Create(std::move(descriptor), std::move(shown),
                       OpenFile::Origin::kAdopted));
  return File(std::move(file));
}

OpenFile& File::file() const {
  if (file_ == nullptr) {
    internal::Misuse(
        "a File was used after it was closed or moved from. Open it again, or "
        "use its new owner.");
  }
  return *file_;
}

Async<absl::StatusOr<size_t>> File::ReadAt(std::span<char> buffer,
                                           uint64_t offset) {
  return ReadFrom(file(), buffer, offset);
}

Async<absl::StatusOr<size_t>> File::WriteAt(std::string_view bytes,
                                            uint64_t offset) {
  return WriteSome(file(), bytes, offset, Finish::kWhenWritten);
}

Async<absl::Status> File::WriteAllAt(std::string_view bytes, uint64_t offset) {
  return WriteEvery(file(), bytes, offset);
}

Async<absl::Status> File::Truncate(uint64_t size) {
  return TruncateFile(file(), size);
}

Async<absl::StatusOr<size_t>> File::Read(std::span<char> buffer) {
  return ReadFrom(file(), buffer, std::nullopt);
}

Async<absl::Status> File::WriteAll(std::string_view bytes) {
  return WriteEvery(file(), bytes, std::nullopt);
}

Async<absl::StatusOr<size_t>> File::Write(std::string_view bytes) {
  return WriteSome(file(), bytes, std::nullopt, Finish::kWhenBegun);
}

Async<absl::Status> File::Flush() { return Settle(file()); }

Async<absl::StatusOr<uint64_t>> File::Seek(int64_t offset, SeekFrom from) {
  return SeekTo(file(), offset, from);
}

uint64_t File::position() const { return file().position(); }

Async<absl::StatusOr<uint64_t>> File::Size() { return SizeOf(file()); }

Async<absl::Status> File::Sync() { return SyncFile(file(), kSync); }
Async<absl::Status> File::SyncData() { return SyncFile(file(), kSyncData); }
Async<absl::Status> File::Close() { return CloseFile(std::move(file_)); }

int File::native_handle() const { return file().fd(); }

Async<absl::StatusOr<std::string>> ReadFile(internal::Path path, size_t limit) {
  POLLEN_CO_ASSIGN_OR_RETURN(File file, co_await File::Open(path.text));
  const auto over_limit = [&] {
    return internal::OverLimit(absl::StrCat("read ", path.text, ": the file"),
                               limit);
  };
  // The size is only a hint: /proc gives 0, /sys 4096, and a file can change.
  uint64_t expected = file.file().size_when_opened();
  if (expected > limit) {
    char past = 0;
    POLLEN_CO_ASSIGN_OR_RETURN(const size_t count,
                               co_await file.ReadAt({&past, 1}, limit));
    if (count > 0) co_return over_limit();
    expected = limit;
  }
  std::string text;
  text.reserve(expected + 1);
  for (size_t used = 0; used <= limit;) {
    if (expected > 0 && used <= expected && used == text.size()) {
      text.resize(std::min<uint64_t>(expected + 1, used + kMaxCallSize));
    }
    POLLEN_CO_ASSIGN_OR_RETURN(
        const size_t count,
        co_await file.Read(internal::RoomAfter(text, used, limit)));
    if (count == 0) {
      text.resize(used);
      co_return text;
    }
    used += count;
  }
  co_return over_limit();
}

Async<absl::Status> WriteFile(internal::Path path, std::string_view bytes) {
  POLLEN_CO_ASSIGN_OR_RETURN(File file, co_await File::Create(std::move(path)));
  POLLEN_CO_RETURN_IF_ERROR(co_await file.WriteAll(bytes));
  co_return co_await file.Close();
}

}  // namespace pollen
