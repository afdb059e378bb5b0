#include "pollen/os/pipe.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/status_macros.h"
#include "pollen/os/internal/descriptor_calls.h"
#include "pollen/reactors/errno_status.h"

namespace pollen {
namespace internal {
namespace {

absl::StatusOr<PipeEnd> AdoptEnd(Descriptor& descriptor, std::string name,
                                 Direction direction) {
  const int fd = descriptor.get();
  const auto operation = [&] {
    return absl::StrCat("adopt descriptor ", fd, " as ", name);
  };
  struct stat file{};
  if (::fstat(fd, &file) != 0) {
    const int error = errno;
    return ErrnoStatus(error, operation());
  }
  if (!S_ISFIFO(file.st_mode)) {
    return absl::InvalidArgumentError(
        absl::StrCat(operation(), ": it is not a pipe or FIFO"));
  }
  const bool reads = direction == Direction::kRead;
  if ((::fcntl(fd, F_GETFL) & O_ACCMODE) == (reads ? O_WRONLY : O_RDONLY)) {
    return absl::InvalidArgumentError(absl::StrCat(
        operation(), ": it is the ", reads ? "writing" : "reading", " end"));
  }
  SetNonBlocking(fd, true);
  ::fcntl(fd, F_SETFD, FD_CLOEXEC);
  return std::make_shared<NamedSocket<std::string>>(std::move(descriptor),
                                                    std::move(name));
}

// A duplicate, because a reactor may take a while to let go of the original.
absl::StatusOr<Descriptor> ReleaseEnd(PipeEnd& end) {
  if (end == nullptr) {
    return absl::FailedPreconditionError("release a pipe: this end is closed");
  }
  if (end.use_count() > 1) {
    Misuse(
        "a pipe was released while an operation on it was pending. Drop the "
        "operation first.");
  }
  Descriptor released = Duplicate(end->fd());
  if (!released) return end->Check(-errno, "release");
  end.reset();
  SetNonBlocking(released.get(), false);
  return released;
}

}  // namespace

template <typename Call>
Poll<IoResult> PipeOperation::PollCall(Context& cx, Interest interest,
                                       Call call) {
  if (finished_) PolledAfterReady("A pipe operation");
  IoResult result = 0;
  const Poll<IoResult> waited =
      end_->source(cx).PollReadiness(cx, waiter_, interest, [&] {
        result = call(end_->fd());
        return result != kWouldBlock;
      });
  if (waited.is_pending()) return Pending();
  return Ready(*waited < 0 ? *waited : result);
}

Poll<IoResult> PipeOperation::PollRead(Context& cx, std::span<char> buffer) {
  if (end_ == nullptr && !finished_) {
    Misuse("a PipeReader was used after it was moved from. Use its new owner.");
  }
  return PollCall(cx, Interest::kRead, [&](int fd) {
    return buffer.empty() ? 0 : ReadSome(fd, buffer);
  });
}

Poll<IoResult> PipeOperation::PollWrite(Context& cx, std::string_view bytes) {
  if (end_ == nullptr && !finished_) {
    return Ready(IoResult{bytes.empty() ? 0 : -EPIPE});
  }
  return PollCall(cx, Interest::kWrite, [&](int fd) {
    return bytes.empty() ? 0 : WriteSome(fd, bytes);
  });
}

absl::StatusOr<size_t> PipeOperation::Finish(IoResult result,
                                             Direction direction) {
  finished_ = true;
  const PipeEnd end = std::move(end_);
  if (result >= 0) return result;
  if (end == nullptr) {
    return IoError(result, "write to", "a PipeWriter that has been closed");
  }
  return end->Check(result,
                    direction == Direction::kRead ? "read from" : "write to");
}

Poll<absl::StatusOr<size_t>> PipeReadFuture::poll(Context& cx) {
  const Poll<IoResult> result = PollRead(cx, buffer_);
  if (result.is_pending()) return Pending();
  return Ready(Finish(*result, Direction::kRead));
}

Poll<absl::StatusOr<size_t>> PipeWriteFuture::poll(Context& cx) {
  const Poll<IoResult> result = PollWrite(cx, bytes_);
  if (result.is_pending()) return Pending();
  return Ready(Finish(*result, Direction::kWrite));
}

Poll<absl::Status> PipeWriteAllFuture::poll(Context& cx) {
  while (true) {
    const Poll<IoResult> sent = PollWrite(cx, unsent_);
    if (sent.is_pending()) return Pending();
    if (*sent < 0 || std::cmp_equal(*sent, unsent_.size())) {
      return Ready(Finish(*sent, Direction::kWrite).status());
    }
    unsent_.remove_prefix(*sent);
  }
}

}  // namespace internal

absl::StatusOr<PipeReader> PipeReader::Adopt(Descriptor&& descriptor,
                                             std::string name) {
  POLLEN_ASSIGN_OR_RETURN(
      internal::PipeEnd end,
      internal::AdoptEnd(descriptor, std::move(name), Direction::kRead));
  return PipeReader(std::move(end));
}

absl::StatusOr<Descriptor> PipeReader::Release() && {
  return internal::ReleaseEnd(end_);
}

absl::StatusOr<PipeWriter> PipeWriter::Adopt(Descriptor&& descriptor,
                                             std::string name) {
  POLLEN_ASSIGN_OR_RETURN(
      internal::PipeEnd end,
      internal::AdoptEnd(descriptor, std::move(name), Direction::kWrite));
  return PipeWriter(std::move(end));
}

Async<absl::Status> PipeWriter::Shutdown() {
  Close();
  co_return absl::OkStatus();
}

absl::StatusOr<Descriptor> PipeWriter::Release() && {
  return internal::ReleaseEnd(end_);
}

absl::StatusOr<Pipe> MakePipe(const std::string& name) {
  POLLEN_ASSIGN_OR_RETURN(internal::PipeDescriptors ends, internal::OpenPipe());
  POLLEN_ASSIGN_OR_RETURN(PipeReader reader,
                          PipeReader::Adopt(std::move(ends.reader), name));
  POLLEN_ASSIGN_OR_RETURN(PipeWriter writer,
                          PipeWriter::Adopt(std::move(ends.writer), name));
  return Pipe{std::move(reader), std::move(writer)};
}

}  // namespace pollen
