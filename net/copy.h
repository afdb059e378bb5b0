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

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/async.h"
#include "pollen/future/join.h"
#include "pollen/future/select.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/internal/byte_queue.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/sleep.h"

namespace pollen {
namespace internal {

// One direction of a copy.
struct Flow {
  uint64_t count = 0;
  Instant moved_at = Now();
  absl::Status write_error = absl::OkStatus();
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
  [[maybe_unused]] ByteQueue buffer(size_t{64} << 10);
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
Async<absl::Status> PumpAndShutdown(R& from, W& to, Flow& flow) {
  POLLEN_CO_RETURN_IF_ERROR(co_await Pump(from, to, flow));
  if (flow.write_error.ok()) flow.write_error = co_await to.Shutdown();
  co_return absl::OkStatus();
}

// Gives kDeadlineExceeded once neither flow has moved for `limit`.
Async<absl::Status> UntilIdle(Flow& one, Flow& other, absl::Duration limit);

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
// A failed read ends it at once, and shuts nothing down, since the stream did
// not end cleanly. A failed write is reported after the opposite direction has
// ended, so the last words of a peer that stopped reading still arrive. If no
// read or write finishes for `idle_timeout`, it gives kDeadlineExceeded.
template <ByteStream A, ByteStream B>
Async<absl::StatusOr<Copied>> CopyBidirectional(
    A& a, B& b, absl::Duration idle_timeout = absl::InfiniteDuration()) {
  internal::Flow a_to_b;
  internal::Flow b_to_a;
  const auto first =
      co_await Select(TryJoin(internal::PumpAndShutdown(a, b, a_to_b),
                              internal::PumpAndShutdown(b, a, b_to_a)),
                      internal::UntilIdle(a_to_b, b_to_a, idle_timeout));
  POLLEN_CO_RETURN_IF_ERROR(a_to_b.write_error);
  POLLEN_CO_RETURN_IF_ERROR(b_to_a.write_error);
  POLLEN_CO_RETURN_IF_ERROR(first.index() == 0 ? std::get<0>(first)
                                               : std::get<1>(first));
  co_return Copied{.a_to_b = a_to_b.count, .b_to_a = b_to_a.count};
}

}  // namespace pollen

#endif  // POLLEN_NET_COPY_H_
