// Copy and CopyBidirectional: move bytes from stream to stream.
//
// They read no faster than they can write, and flush after each piece. Between
// sockets they hold no buffer while idle.
//
// Lifetime: they borrow the streams. If dropped, or on an error: the piece that
// was read and not yet written is lost.

#ifndef POLLEN_NET_COPY_H_
#define POLLEN_NET_COPY_H_

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/async.h"
#include "pollen/future/join.h"
#include "pollen/future/select.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/internal/byte_queue.h"
#include "pollen/net/internal/innermost.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/sleep.h"

namespace pollen {
namespace internal {

inline constexpr size_t kCopySize = size_t{64} << 10;

// One direction of a copy.
struct Flow {
  uint64_t count = 0;
  Instant moved_at = Now();
  absl::Status write_error = absl::OkStatus();
  bool ended = false;
};

template <Writer W>
Async<bool> PassOn(std::string_view piece, W& to, Flow& flow) {
  flow.moved_at = Now();
  flow.write_error = co_await WriteAll(to, piece);
  if (flow.write_error.ok()) flow.write_error = co_await to.Flush();
  flow.count += piece.size();
  flow.moved_at = Now();
  co_return flow.write_error.ok();
}

// Gives the reader's error. It leaves the writer's in `flow`.
template <Reader R, Writer W>
Async<absl::Status> Pump(R& from, W& to, Flow& flow) {
  [[maybe_unused]] ByteQueue buffer(kCopySize);
  for (bool more = true; more;) {
    if constexpr (requires { from.ReadChunk(); }) {
      POLLEN_CO_ASSIGN_OR_RETURN(const auto chunk, co_await from.ReadChunk());
      if (chunk.empty()) break;
      more = co_await PassOn(chunk.view(), to, flow);
    } else {
      POLLEN_CO_ASSIGN_OR_RETURN(const size_t count,
                                 co_await from.Read(buffer.MakeRoom()));
      if (count == 0) break;
      more = co_await PassOn({buffer.room().data(), count}, to, flow);
    }
  }
  co_return absl::OkStatus();
}

template <Reader R, Writer W>
Async<absl::Status> Relay(R& from, W& to, Flow& flow, Flow& opposite) {
  POLLEN_CO_RETURN_IF_ERROR(co_await Pump(from, to, flow));
  if (flow.write_error.ok()) flow.write_error = co_await to.Shutdown();
  flow.ended = true;
  if (opposite.ended) co_return opposite.write_error;
  if (flow.write_error.ok()) co_return absl::OkStatus();
  // A sender that is left blocked might never read the opposite direction.
  for (ByteQueue bin(kCopySize);;) {
    POLLEN_CO_ASSIGN_OR_RETURN(const size_t count,
                               co_await from.Read(bin.MakeRoom()));
    if (count == 0) co_return absl::OkStatus();
  }
}

template <typename S>
size_t UnsentBytes([[maybe_unused]] S& stream) {
  if constexpr (requires { stream.unsent_bytes(); }) {
    return stream.unsent_bytes();
  } else {
    return 0;
  }
}

template <typename S>
void ResetIfCutShort([[maybe_unused]] S& to,
                     [[maybe_unused]] const Flow& flow) {
  if constexpr (CanReset<S>) {
    if (!flow.ended) to.ResetOnClose();
  }
}

// Gives kDeadlineExceeded once, for `limit`, neither flow has moved and
// `unsent` has not changed.
Async<absl::Status> UntilIdle(Flow& one, Flow& other,
                              absl::FunctionRef<size_t()> unsent,
                              absl::Duration limit);

}  // namespace internal

// Copies to the end of `from`, and gives the count. It leaves `to` open.
template <Reader R, Writer W>
Async<absl::StatusOr<uint64_t>> Copy(R& from, W& to) {
  internal::Flow flow;
  POLLEN_CO_RETURN_IF_ERROR(co_await internal::Pump(from, to, flow));
  POLLEN_CO_RETURN_IF_ERROR(flow.write_error);
  co_return flow.count;
}

struct Copied {
  uint64_t a_to_b = 0;
  uint64_t b_to_a = 0;
};

// Copies both ways at once. When one side ends, it shuts the other down, and
// the opposite direction goes on. It finishes when both have ended.
//
// A failed read ends it at once. After a failed write it discards that
// direction, and still passes on the last words of the peer that stopped
// reading. If no bytes move for `idle_timeout`, not even out of a socket's
// buffer to a slow reader, it gives kDeadlineExceeded.
//
// A cut must not pass for a clean end. So if it fails or is dropped, it calls
// ResetOnClose on each TCP stream that it has not shut down.
template <ByteStream A, ByteStream B>
Async<absl::StatusOr<Copied>> CopyBidirectional(
    A& a, B& b, absl::Duration idle_timeout = absl::InfiniteDuration()) {
  using internal::Innermost;
  internal::Flow a_to_b;
  internal::Flow b_to_a;
  const absl::Cleanup tell_peers = [&] {
    internal::ResetIfCutShort(Innermost(b), a_to_b);
    internal::ResetIfCutShort(Innermost(a), b_to_a);
  };
  const auto unsent = [&] {
    return internal::UnsentBytes(Innermost(a)) +
           internal::UnsentBytes(Innermost(b));
  };
  const auto first = co_await Select(
      TryJoin(internal::Relay(a, b, a_to_b, b_to_a),
              internal::Relay(b, a, b_to_a, a_to_b)),
      internal::UntilIdle(a_to_b, b_to_a, unsent, idle_timeout));
  POLLEN_CO_RETURN_IF_ERROR(a_to_b.write_error);
  POLLEN_CO_RETURN_IF_ERROR(b_to_a.write_error);
  POLLEN_CO_RETURN_IF_ERROR(first.index() == 0 ? std::get<0>(first)
                                               : std::get<1>(first));
  co_return Copied{.a_to_b = a_to_b.count, .b_to_a = b_to_a.count};
}

}  // namespace pollen

#endif  // POLLEN_NET_COPY_H_
