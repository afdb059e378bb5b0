// The futures of a stream socket. StreamSocket's methods document them.

#ifndef POLLEN_NET_INTERNAL_STREAM_FUTURES_H_
#define POLLEN_NET_INTERNAL_STREAM_FUTURES_H_

#include <cstddef>
#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/future.h"
#include "pollen/net/internal/socket.h"
#include "pollen/reactors/chunk.h"

namespace pollen::internal {

class [[nodiscard]] ReadFuture : SocketOperation {
 public:
  using Output = absl::StatusOr<size_t>;
  ReadFuture(Socket& socket, std::span<char> buffer)
      : SocketOperation(socket), buffer_(buffer) {}
  Poll<Output> poll(Context& cx);

 private:
  std::span<char> buffer_;
};

class [[nodiscard]] ReadChunkFuture : SocketOperation {
 public:
  using Output = absl::StatusOr<Chunk>;
  explicit ReadChunkFuture(Socket& socket) : SocketOperation(socket) {}
  Poll<Output> poll(Context& cx);
};

class [[nodiscard]] WriteFuture : SocketOperation {
 public:
  using Output = absl::StatusOr<size_t>;
  WriteFuture(Socket& socket, std::string_view bytes)
      : SocketOperation(socket), bytes_(bytes) {}
  Poll<Output> poll(Context& cx);

 private:
  std::string_view bytes_;
};

class [[nodiscard]] WriteVectoredFuture : SocketOperation {
 public:
  using Output = absl::StatusOr<size_t>;
  WriteVectoredFuture(Socket& socket, std::span<const std::string_view> pieces)
      : SocketOperation(socket), pieces_(pieces) {}
  Poll<Output> poll(Context& cx);

 private:
  std::span<const std::string_view> pieces_;
};

class [[nodiscard]] WriteAllFuture : SocketOperation {
 public:
  using Output = absl::Status;
  WriteAllFuture(Socket& socket, std::string_view bytes)
      : SocketOperation(socket), unsent_(bytes) {}
  Poll<Output> poll(Context& cx);

 private:
  std::string_view unsent_;
};

class [[nodiscard]] ShutdownFuture : SocketOperation {
 public:
  using Output = absl::Status;
  explicit ShutdownFuture(Socket& socket) : SocketOperation(socket) {}
  Poll<Output> poll(Context& cx);
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_INTERNAL_STREAM_FUTURES_H_
