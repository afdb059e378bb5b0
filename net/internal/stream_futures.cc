#include "pollen/net/internal/stream_futures.h"

#include <cstddef>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/reactors/source.h"

namespace pollen::internal {
namespace {

constexpr std::string_view kRead = "read from";
constexpr std::string_view kWrite = "write to";

}  // namespace

Poll<absl::StatusOr<size_t>> ReadFuture::poll(Context& cx) {
  const Poll<IoResult> result = source(cx).PollRead(cx, waiter_, buffer_);
  if (result.is_pending()) return Pending();
  return Finish<size_t>(*result, kRead, *result);
}

Poll<absl::StatusOr<Chunk>> ReadChunkFuture::poll(Context& cx) {
  Chunk chunk;
  const Poll<IoResult> result = source(cx).PollReadChunk(cx, waiter_, chunk);
  if (result.is_pending()) return Pending();
  return Finish(*result, kRead, std::move(chunk));
}

Poll<absl::StatusOr<size_t>> WriteFuture::poll(Context& cx) {
  const Poll<IoResult> result = source(cx).PollWrite(cx, waiter_, bytes_);
  if (result.is_pending()) return Pending();
  return Finish<size_t>(*result, kWrite, *result);
}

Poll<absl::StatusOr<size_t>> WriteVectoredFuture::poll(Context& cx) {
  const Poll<IoResult> result =
      source(cx).PollWriteVectored(cx, waiter_, pieces_);
  if (result.is_pending()) return Pending();
  return Finish<size_t>(*result, kWrite, *result);
}

Poll<absl::Status> WriteAllFuture::poll(Context& cx) {
  while (true) {
    const Poll<IoResult> sent =
        source(cx).PollWriteBatched(cx, waiter_, unsent_);
    if (sent.is_pending()) return Pending();
    if (*sent < 0 || std::cmp_equal(*sent, unsent_.size())) {
      return Ready(Finish(*sent, kWrite));
    }
    unsent_.remove_prefix(*sent);
  }
}

Poll<absl::Status> ShutdownFuture::poll(Context& cx) {
  const Poll<IoResult> result = source(cx).PollShutdown(cx, waiter_);
  if (result.is_pending()) return Pending();
  return Ready(Finish(*result, "shut down writing to"));
}

}  // namespace pollen::internal
