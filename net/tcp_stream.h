// TcpStream: a TCP connection, with no-delay set.
//
// Errors name the operation and the peer, and keep errno (see ErrnoOf). A
// broken connection gives kUnavailable, and goes on giving it.
//
// Threads: any task or thread may use or destroy it, and one task may read
// while another writes. It belongs to the runtime that first polls it; after
// that runtime has ended, every operation gives kFailedPrecondition. Lifetime:
// it must outlive its futures, though it may be moved meanwhile, and so must
// the buffers given to them. Dropping it closes the connection.

#ifndef POLLEN_NET_TCP_STREAM_H_
#define POLLEN_NET_TCP_STREAM_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/net/internal/socket.h"
#include "pollen/net/internal/stream_futures.h"
#include "pollen/net/socket_address.h"
#include "pollen/reactors/chunk.h"

namespace pollen {

class TcpStream {
 public:
  // Takes what SocketAddress::Parse does. If dropped: the attempt is abandoned.
  static Async<absl::StatusOr<TcpStream>> Connect(std::string_view address);
  static Async<absl::StatusOr<TcpStream>> Connect(SocketAddress address);

  // Gives absl::StatusOr<size_t>: how many bytes it put in `buffer`. Zero is
  // the end of the stream, or an empty buffer.
  // If dropped: nothing is lost; the next read gets the bytes.
  internal::ReadFuture Read(std::span<char> buffer) {
    return {socket_.get(), buffer};
  }

  // Gives absl::StatusOr<Chunk>, empty at the end of the stream. It takes a
  // buffer only once bytes have come, so an idle connection holds none.
  // If dropped: nothing is lost.
  internal::ReadChunkFuture ReadChunk() {
    return internal::ReadChunkFuture(socket_.get());
  }

  // Gives absl::StatusOr<size_t>: how many of the bytes the kernel took, at
  // least one unless there were none.
  // If dropped: nothing was sent.
  internal::WriteFuture Write(std::string_view bytes) {
    return {socket_.get(), bytes};
  }

  // Gives absl::Status once the kernel has all the bytes. It may wait a turn
  // even on a writable socket, to go in a batch with other sockets.
  // If dropped: a prefix may have been sent, and its length is lost.
  internal::WriteAllFuture WriteAll(std::string_view bytes) {
    return {socket_.get(), bytes};
  }

  // Gives absl::Status. A plain socket buffers nothing, so this never waits.
  internal::WriteAllFuture Flush() { return WriteAll({}); }

  // Gives absl::Status. Ends the writing side: the peer reads what was sent and
  // then the end of the stream. Reading goes on.
  // If dropped: the stream is still open.
  internal::ShutdownFuture Shutdown() {
    return internal::ShutdownFuture(socket_.get());
  }

  const SocketAddress& peer_address() const { return socket_->address(); }

 private:
  friend class TcpListener;

  TcpStream(NewSocket socket, const SocketAddress& peer)
      : socket_(std::make_unique<internal::Socket>(std::move(socket), peer)) {}

  static Async<absl::StatusOr<TcpStream>> ConnectTo(
      absl::StatusOr<SocketAddress> address);

  std::unique_ptr<internal::Socket> socket_;
};

}  // namespace pollen

#endif  // POLLEN_NET_TCP_STREAM_H_
