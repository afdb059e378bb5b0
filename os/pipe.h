// Pipes: PipeReader is a Reader, and PipeWriter a Writer.
//
//   POLLEN_CO_ASSIGN_OR_RETURN(Pipe pipe, MakePipe());
//   POLLEN_CO_RETURN_IF_ERROR(co_await pipe.writer.WriteAll("hello"));
//   pipe.writer.Close();
//   absl::StatusOr<std::string> text = co_await ReadToEnd(pipe.reader, 100);
//
// Writing to a pipe that has no reader gives kUnavailable. It raises no SIGPIPE
// and leaves the handling of that signal as it was.
//
// A FIFO that has had no writer yet reads as ended; open it O_RDWR to wait for
// one, and then it never ends. On macOS, kqueue misses a FIFO's last close, so
// a read that is already waiting does not see the end.
//
// Threads: an end can be made outside a runtime, and any one task or thread at
// a time may use or destroy it. It belongs to the runtime that first polls it;
// after that runtime has ended, reads and writes give kFailedPrecondition.
// Lifetime: a buffer must outlive the future that it is given to. Dropping an
// end closes it, once its reads or writes have finished or been dropped. On
// io_uring, an end that has waited stays open until the ring lets go of it, so
// the other end learns of the close a moment later.

#ifndef POLLEN_OS_PIPE_H_
#define POLLEN_OS_PIPE_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/net/internal/socket.h"
#include "pollen/reactors/descriptor.h"  // IWYU pragma: export
#include "pollen/reactors/source.h"

namespace pollen {
namespace internal {

using PipeEnd = std::shared_ptr<Socket>;  // Null once closed.

// The base of a future that waits on a pipe, and keeps it open meanwhile.
class PipeOperation {
 protected:
  explicit PipeOperation(PipeEnd end) : end_(std::move(end)) {}

  Poll<IoResult> PollRead(Context& cx, std::span<char> buffer);
  Poll<IoResult> PollWrite(Context& cx, std::string_view bytes);
  absl::StatusOr<size_t> Finish(IoResult result, Direction direction);

 private:
  template <typename Call>
  Poll<IoResult> PollCall(Context& cx, Interest interest, Call call);

  PipeEnd end_;  // It must outlive waiter_.
  Source::Waiter waiter_;
  bool finished_ = false;
};

class [[nodiscard]] PipeReadFuture : PipeOperation {
 public:
  using Output = absl::StatusOr<size_t>;
  PipeReadFuture(PipeEnd end, std::span<char> buffer)
      : PipeOperation(std::move(end)), buffer_(buffer) {}
  Poll<Output> poll(Context& cx);

 private:
  std::span<char> buffer_;
};

class [[nodiscard]] PipeWriteFuture : PipeOperation {
 public:
  using Output = absl::StatusOr<size_t>;
  PipeWriteFuture(PipeEnd end, std::string_view bytes)
      : PipeOperation(std::move(end)), bytes_(bytes) {}
  Poll<Output> poll(Context& cx);

 private:
  std::string_view bytes_;
};

class [[nodiscard]] PipeWriteAllFuture : PipeOperation {
 public:
  using Output = absl::Status;
  PipeWriteAllFuture(PipeEnd end, std::string_view bytes)
      : PipeOperation(std::move(end)), unsent_(bytes) {}
  Poll<Output> poll(Context& cx);

 private:
  std::string_view unsent_;
};

}  // namespace internal

class PipeReader {
 public:
  // Takes the reading end of a pipe or FIFO, which errors will call `name`. It
  // becomes non-blocking for all who share it, so for descriptor 0 use Stdin().
  // On an error, `descriptor` is left as it was.
  static absl::StatusOr<PipeReader> Adopt(Descriptor&& descriptor,
                                          std::string name = "a pipe");

  PipeReader(PipeReader&&) noexcept = default;
  PipeReader& operator=(PipeReader&&) noexcept = default;

  // Gives absl::StatusOr<size_t>: how many bytes it put in `buffer`. Zero means
  // that every writer has closed, or an empty buffer.
  // If dropped: nothing is lost.
  internal::PipeReadFuture Read(std::span<char> buffer) {
    return {end_, buffer};
  }

  // Gives up this end as a blocking descriptor, with every unread byte still in
  // the pipe. No read may be pending. On an error, the reader stays usable.
  absl::StatusOr<Descriptor> Release() &&;

  // For fcntl and the like. Do not close it.
  int native_handle() const { return end_ == nullptr ? -1 : end_->fd(); }

 private:
  explicit PipeReader(internal::PipeEnd end) : end_(std::move(end)) {}

  internal::PipeEnd end_;
};

class PipeWriter {
 public:
  // As PipeReader::Adopt, for the writing end.
  static absl::StatusOr<PipeWriter> Adopt(Descriptor&& descriptor,
                                          std::string name = "a pipe");

  PipeWriter(PipeWriter&&) noexcept = default;
  PipeWriter& operator=(PipeWriter&&) noexcept = default;

  // Gives absl::StatusOr<size_t>: how many of the bytes the kernel took, at
  // least one unless there were none. Up to PIPE_BUF bytes go in one piece.
  // If dropped: nothing was written.
  internal::PipeWriteFuture Write(std::string_view bytes) {
    return {end_, bytes};
  }

  // Gives absl::Status once the kernel has all the bytes.
  // If dropped: a prefix may have been written, and its length is lost.
  internal::PipeWriteAllFuture WriteAll(std::string_view bytes) {
    return {end_, bytes};
  }

  // Gives absl::Status. Nothing is buffered, so this never waits for a reader.
  internal::PipeWriteAllFuture Flush() { return WriteAll({}); }

  // Closes this end, after any write whose future exists already. Later writes
  // give kUnavailable.
  void Close() { end_.reset(); }

  // Close, as a Writer spells it. If dropped: the pipe is still open.
  Async<absl::Status> Shutdown();

  // As PipeReader's. The handle is negative once this end is closed.
  absl::StatusOr<Descriptor> Release() &&;
  int native_handle() const { return end_ == nullptr ? -1 : end_->fd(); }

 private:
  explicit PipeWriter(internal::PipeEnd end) : end_(std::move(end)) {}

  internal::PipeEnd end_;
};

struct Pipe {
  PipeReader reader;
  PipeWriter writer;
};

// Both ends are close-on-exec. Errors will call the pipe `name`.
absl::StatusOr<Pipe> MakePipe(const std::string& name = "a pipe");

}  // namespace pollen

#endif  // POLLEN_OS_PIPE_H_
