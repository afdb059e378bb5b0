// StreamSocket: the ByteStream that TcpStream and UnixStream both are.
//
// Errors name the operation and the peer, and keep errno (see ErrnoOf). A
// broken connection gives kUnavailable, and goes on giving it.
//
// Threads: any task or thread may use or destroy it, and one task may read
// while another writes. It belongs to the runtime that first polls it; after
// that runtime has ended, every operation gives kFailedPrecondition. Lifetime:
// it must outlive its futures, though it may be moved meanwhile, and so must
// the buffers given to them. Dropping it closes the connection.

#ifndef POLLEN_NET_STREAM_SOCKET_H_
#define POLLEN_NET_STREAM_SOCKET_H_

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/net/internal/socket.h"
#include "pollen/net/internal/stream_futures.h"
#include "pollen/reactors/chunk.h"       // IWYU pragma: export
#include "pollen/reactors/descriptor.h"  // IWYU pragma: export

namespace pollen {

struct ReleasedStream {
  Descriptor descriptor;  // Non-blocking.
  // On TCP, io_uring receives ahead of the reader. These bytes come before
  // those that the descriptor gives; see BufReader::Unread.
  std::string unread;
};

class StreamSocket {
 public:
  // Gives absl::StatusOr<size_t>: how many bytes it put in `buffer`. Zero is
  // the end of the stream, or an empty buffer.
  // If dropped: nothing is lost; the next read gets the bytes.
  internal::ReadFuture Read(std::span<char> buffer) {
    return {socket(), buffer};
  }

  // Gives absl::StatusOr<Chunk>, empty at the end of the stream. It takes a
  // buffer only once bytes have come, so an idle connection holds none.
  // If dropped: nothing is lost.
  internal::ReadChunkFuture ReadChunk() {
    return internal::ReadChunkFuture(socket());
  }

  // These give absl::StatusOr<size_t>: how many of the bytes the kernel took,
  // at least one unless there were none.
  // If dropped: nothing was sent.
  internal::WriteFuture Write(std::string_view bytes) {
    return {socket(), bytes};
  }
  internal::WriteVectoredFuture WriteVectored(
      std::span<const std::string_view> pieces) {
    return {socket(), pieces};
  }

  // Gives absl::Status once the kernel has all the bytes. It may wait a turn
  // even on a writable socket, to go in a batch with other sockets.
  // If dropped: a prefix may have been sent, and its length is lost.
  internal::WriteAllFuture WriteAll(std::string_view bytes) {
    return {socket(), bytes};
  }

  // Two pointers would be read as one range. For pieces, see byte_stream.h.
  void WriteAll(std::initializer_list<const char*>) = delete;

  // Gives absl::Status. A plain socket buffers nothing, so this never waits.
  internal::WriteAllFuture Flush() { return {socket(), {}}; }

  // Gives absl::Status. Ends the writing side: the peer reads what was sent and
  // then the end of the stream. Reading goes on.
  // If dropped: the stream is still open.
  internal::ShutdownFuture Shutdown() {
    return internal::ShutdownFuture(socket());
  }

  // Takes the connection out of the runtime, still open. No other operation may
  // be pending. If dropped, or if the connection is broken: it is closed.
  Async<absl::StatusOr<ReleasedStream>> Release() && {
    return Release(std::move(socket_));
  }

  // About how much of what was written the peer has yet to take.
  size_t unsent_bytes() const;

  // For setsockopt and the like. Do not read, write or close it.
  int native_handle() const { return socket().fd(); }

 protected:
  explicit StreamSocket(std::unique_ptr<internal::Socket> socket)
      : socket_(std::move(socket)) {}
  StreamSocket(StreamSocket&&) noexcept = default;
  StreamSocket& operator=(StreamSocket&&) noexcept = default;
  ~StreamSocket() = default;

  internal::Socket& socket() const { return internal::NotMovedFrom(socket_); }

 private:
  static Async<absl::StatusOr<ReleasedStream>> Release(
      std::unique_ptr<internal::Socket> socket);

  std::unique_ptr<internal::Socket> socket_;
};

}  // namespace pollen

#endif  // POLLEN_NET_STREAM_SOCKET_H_
