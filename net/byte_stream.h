// Reader and Writer: what sockets, TLS streams, pipes and files have in common,
// and the simplest tools on them. Any type with these methods will do, and each
// may return any future, such as an Async.
//
// - Read(buffer) gives how many bytes it put in `buffer`. Zero is the end of
// the
//   stream, or an empty buffer. If dropped: nothing is lost.
// - Write(bytes) gives how many it took, which is zero only if given none.
//   If dropped: it took none.
// - Flush() passes on all that the writer holds back, and Shutdown() then ends
//   the stream for whoever reads it. If dropped: each can be called again.
//
// A type that has a faster way may add ReadChunk, WriteAll or WriteVectored, as
// in stream_socket.h, and the tools then use it.
//
// Threads: one read and one write at a time. On a ByteStream, the two may be in
// different tasks. Lifetime: a stream and a buffer must outlive the futures
// that they are given to.

#ifndef POLLEN_NET_BYTE_STREAM_H_
#define POLLEN_NET_BYTE_STREAM_H_

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/status_macros.h"

namespace pollen {

template <typename F, typename T>
concept FutureOf = Future<F> && std::same_as<OutputOf<F>, T>;

template <typename R>
concept Reader = requires(R& reader, std::span<char> buffer) {
  { reader.Read(buffer) } -> FutureOf<absl::StatusOr<size_t>>;
};

template <typename W>
concept Writer = requires(W& writer, std::string_view bytes) {
  { writer.Write(bytes) } -> FutureOf<absl::StatusOr<size_t>>;
  { writer.Flush() } -> FutureOf<absl::Status>;
  { writer.Shutdown() } -> FutureOf<absl::Status>;
};

template <typename S>
concept ByteStream = Reader<S> && Writer<S>;

namespace internal {

absl::Status WroteNothing();
absl::Status OverLimit(std::string_view what, size_t limit);

// Makes room for a read after the first `used` bytes of `text`: no more than it
// takes to see that `limit` is passed.
std::span<char> RoomAfter(std::string& text, size_t used, size_t limit);

// For a writer's own WriteAll.
template <typename W>
Async<absl::Status> WriteAllByWrites(W& writer, std::string_view bytes) {
  while (!bytes.empty()) {
    POLLEN_CO_ASSIGN_OR_RETURN(const size_t taken,
                               co_await writer.Write(bytes));
    if (taken == 0) co_return WroteNothing();
    bytes.remove_prefix(taken);
  }
  co_return absl::OkStatus();
}

}  // namespace internal

// Gives absl::Status once the writer has taken every byte. It does not flush.
// If dropped: a prefix may have been taken, and its length is lost.
template <Writer W>
auto WriteAll(W& writer, std::string_view bytes) {
  if constexpr (requires { writer.WriteAll(bytes); }) {
    return writer.WriteAll(bytes);
  } else {
    return internal::WriteAllByWrites(writer, bytes);
  }
}

// The same for pieces in a row, which a socket takes in one system call.
template <Writer W>
Async<absl::Status> WriteAll(W& writer,
                             std::span<const std::string_view> pieces) {
  while (!pieces.empty()) {
    size_t taken = 0;
    if constexpr (requires { writer.WriteVectored(pieces); }) {
      POLLEN_CO_ASSIGN_OR_RETURN(taken, co_await writer.WriteVectored(pieces));
      while (taken >= pieces.front().size()) {
        taken -= pieces.front().size();
        pieces = pieces.subspan(1);
        if (pieces.empty()) co_return absl::OkStatus();
      }
    }
    POLLEN_CO_RETURN_IF_ERROR(
        co_await WriteAll(writer, pieces.front().substr(taken)));
    pieces = pieces.subspan(1);
  }
  co_return absl::OkStatus();
}

// The same for `WriteAll(out, {header, body})`. Bare pointers are refused,
// since two of them would also spell one range.
template <Writer W>
Async<absl::Status> WriteAll(W& writer,
                             std::initializer_list<std::string_view> pieces) {
  return
      [](W& writer, std::vector<std::string_view> kept) -> Async<absl::Status> {
        co_return co_await WriteAll(writer,
                                    std::span<const std::string_view>(kept));
      }(writer, pieces);
}
template <Writer W>
void WriteAll(W& writer, std::initializer_list<const char*> pieces) = delete;

// Gives the rest of the stream, or kResourceExhausted as soon as that is over
// `limit` bytes. If dropped, or on an error: what it had read is lost.
template <Reader R>
Async<absl::StatusOr<std::string>> ReadToEnd(R& reader, size_t limit) {
  std::string text;
  for (size_t used = 0; used <= limit;) {
    POLLEN_CO_ASSIGN_OR_RETURN(
        const size_t count,
        co_await reader.Read(internal::RoomAfter(text, used, limit)));
    if (count == 0) {
      text.resize(used);
      co_return text;
    }
    used += count;
  }
  co_return internal::OverLimit("the stream", limit);
}

}  // namespace pollen

#endif  // POLLEN_NET_BYTE_STREAM_H_
