// Stdin() is a Reader; Stdout() and Stderr() are Writers. Each may be a pipe, a
// terminal, a socket, a device or a regular file.
//
//   StandardReader input = Stdin();
//   StandardWriter output = Stdout();
//   co_await Copy(input, output);
//
// The shell, printf and child processes share these streams, so their flags are
// left alone and descriptors 0, 1 and 2 are never closed. Nothing is buffered
// or read ahead, here or on another thread: flush printf's or std::cout's
// buffer to keep the order of output. If the reader has gone, a write gives
// kUnavailable and raises no SIGPIPE. A stream that the program has closed or
// marked close-on-exec gives an error that keeps EBADF.
//
// The worker itself reads and writes a regular file, so it may wait for the
// disk. It does not wait for a peer, with one exception. A pipe on macOS and
// FreeBSD, a socket on macOS, and a pipe or terminal that Linux will not open
// again through /proc, are used right after poll(2) says that they are ready.
// If code outside Pollen takes the bytes or the room in between, or such a
// terminal has little room, that one call blocks its worker. Other tasks that
// use such a stream in the same direction wait for it, but hold no worker.
//
// Threads: make any number, in or outside a runtime, and use them in any
// runtime. The bytes of writers that run at once may interleave.
// Lifetime: each must outlive its futures, unmoved, and so must their buffers.
// It may hold a descriptor of its own, so make it again after a dup2.

#ifndef POLLEN_OS_STANDARD_STREAMS_H_
#define POLLEN_OS_STANDARD_STREAMS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/source.h"

namespace pollen {
namespace internal {

// One of descriptors 0, 1 and 2, and a way to use it without blocking.
class StandardStream {
 public:
  explicit StandardStream(int number);

  // Reads if this is descriptor 0, and otherwise writes.
  Async<absl::StatusOr<size_t>> Transfer(std::span<char> buffer,
                                         std::string_view bytes) const;

 private:
  enum class Method : uint8_t {
    kClosed,
    kPlain,     // A file, or reopened_: a call never waits for a peer.
    kDontWait,  // A socket, with MSG_DONTWAIT.
    kPollFirst,
  };

  bool reads() const { return number_ == 0; }
  int fd() const { return reopened_ ? reopened_.get() : number_; }

  Method ChooseMethod();
  IoResult Attempt(std::span<char> buffer, std::string_view bytes) const;

  int number_;
  Descriptor reopened_;  // The same pipe or terminal, with flags of its own.
  Method method_;
};

}  // namespace internal

class StandardReader {
 public:
  // Gives how many bytes it put in `buffer`. Zero is the end of the stream, or
  // an empty buffer. If dropped: nothing was read.
  Async<absl::StatusOr<size_t>> Read(std::span<char> buffer) {
    return stream_.Transfer(buffer, {});
  }

 private:
  friend StandardReader Stdin();
  StandardReader() = default;

  internal::StandardStream stream_{0};
};

class StandardWriter {
 public:
  // Gives how many of the bytes the kernel took, at least one unless there were
  // none. If dropped: nothing was written.
  Async<absl::StatusOr<size_t>> Write(std::string_view bytes) {
    return stream_.Transfer({}, bytes);
  }

  // If dropped: a prefix may have been written, and its length is lost.
  Async<absl::Status> WriteAll(std::string_view bytes);

  // These do nothing: no bytes are held back, and the stream stays open.
  Async<absl::Status> Flush() { return WriteAll({}); }
  Async<absl::Status> Shutdown() { return Flush(); }

 private:
  friend StandardWriter Stdout();
  friend StandardWriter Stderr();
  explicit StandardWriter(int number) : stream_(number) {}

  internal::StandardStream stream_;
};

inline StandardReader Stdin() { return {}; }
inline StandardWriter Stdout() { return StandardWriter(1); }
inline StandardWriter Stderr() { return StandardWriter(2); }

}  // namespace pollen

#endif  // POLLEN_OS_STANDARD_STREAMS_H_
