#include "pollen/net/tls/internal/connection.h"

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/poll_fn.h"
#include "pollen/future/select.h"
#include "pollen/future/yield.h"
#include "pollen/reactors/sleep.h"

namespace pollen::internal {
namespace {

// Tickets come one round trip after the handshake, if at all.
constexpr absl::Duration kWaitForTickets = absl::Seconds(1);

}  // namespace

Async<absl::Status> TlsConnection::Handshake(
    std::shared_ptr<const TlsContext> context, std::string peer) {
  POLLEN_CO_RETURN_IF_ERROR(engine_.Start(std::move(context), std::move(peer)));
  const absl::Status status = co_await Operation<absl::Status>(
      this, Side::kWriter, &TlsConnection::PollHandshake);
  if (!status.ok() && engine_.has_unsent()) {
    // The peer may not read the alert until it has sent the rest of its flight.
    std::ignore = co_await Select(
        Operation<void>(this, Side::kWriter, &TlsConnection::PollAlert),
        DiscardInput());
  }
  co_return status;
}

Poll<absl::Status> TlsConnection::PollHandshake(Context& cx, Nothing&) {
  while (!cx.ShouldYield()) {
    const auto [result, cost] = engine_.Handshake();
    const bool sent = PollSend(cx, Side::kWriter).is_ready();
    cx.Spend(cost);
    if (result.has_value() && !result->ok()) return Ready(*result);
    if (absl::Status error = engine_.write_error(); !error.ok()) {
      return Ready(std::move(error));
    }
    if (!result.has_value()) {
      if (PollReceive(cx, Side::kWriter).is_pending()) break;
      continue;
    }
    if (!sent) break;
    if (engine_.expects_tickets()) {
      // A reactor watches a socket only once a read has had to wait, and the
      // first write must see the tickets if they have come.
      if (cx.ShouldYield()) break;
      std::ignore = PollReceive(cx, Side::kWriter);
      tickets_ = Tickets::kOnceWritten;
    }
    return Ready(absl::OkStatus());
  }
  return Pending();
}

Poll<void> TlsConnection::PollAlert(Context& cx, Nothing&) {
  return PollSend(cx, Side::kWriter);
}

Async<void> TlsConnection::DiscardInput() {
  while (true) {
    const absl::StatusOr<Chunk> input = co_await ReadTransport();
    if (!input.ok() || input->empty()) co_return;
    co_await Yield();
  }
}

// A reader sends what a writer has left behind, since the peer may be waiting
// for that, but never waits for it to go: the peer may be blocked in a write.
Poll<absl::StatusOr<size_t>> TlsConnection::PollRead(Context& cx,
                                                     std::span<char>& buffer) {
  while (!cx.ShouldYield()) {
    auto [result, cost] = engine_.Decrypt(buffer);
    std::ignore = PollSend(cx, Side::kReader);
    cx.Spend(cost);
    if (result.has_value()) {
      if (!result->ok()) sending_.Wake();  // It may end a blocked write too.
      cx.Spend();
      return Ready(*std::move(result));
    }
    if (PollReceive(cx, Side::kReader).is_pending()) {
      // Again, for a writer that left before there was anyone to wake.
      std::ignore = PollSend(cx, Side::kReader);
      break;
    }
  }
  return Pending();
}

Poll<absl::StatusOr<Chunk>> TlsConnection::PollReadChunk(Context& cx,
                                                         Nothing&) {
  using Answer = Poll<absl::StatusOr<Chunk>>;
  std::unique_ptr<ChunkBuffer> buffer = ChunkBuffer::New();
  std::span<char> room = buffer->bytes;
  const Poll<absl::StatusOr<size_t>> count = PollRead(cx, room);
  if (count.is_pending()) return Pending();
  if (!count->ok()) return Answer(std::in_place, count->status());
  return Answer(std::in_place, ChunkBuffer::Lend(std::move(buffer), **count));
}

// Encrypting cannot be undone, so it comes only in the poll that is ready.
Poll<absl::StatusOr<size_t>> TlsConnection::PollWrite(Context& cx,
                                                      std::string_view& bytes) {
  if (tickets_ == Tickets::kOnceWritten && !bytes.empty()) {
    tickets_ = Tickets::kRead;
  }
  Nothing nothing;
  if (tickets_ == Tickets::kRead) std::ignore = PollTickets(cx, nothing);
  const bool is_blocked =
      PollSend(cx, Side::kWriter).is_pending() && engine_.write_error().ok();
  if (is_blocked || cx.ShouldYield()) return Pending();
  absl::StatusOr<size_t> taken = engine_.Encrypt(bytes);
  if (taken.ok() && !bytes.empty()) {
    std::ignore = PollSend(cx, Side::kWriter);
    if (absl::Status error = engine_.write_error(); !error.ok()) {
      taken = std::move(error);
    }
  }
  cx.Spend();
  return Ready(std::move(taken));
}

Poll<absl::Status> TlsConnection::PollWriteAll(Context& cx,
                                               std::string_view& bytes) {
  while (true) {
    const Poll<absl::StatusOr<size_t>> taken = PollWrite(cx, bytes);
    if (taken.is_pending()) return Pending();
    if (!taken->ok()) return Ready(taken->status());
    bytes.remove_prefix(**taken);
    // The other side may have failed to send it, so ask only afterwards.
    if (bytes.empty() && !engine_.has_unsent()) {
      return Ready(engine_.write_error());
    }
  }
}

Async<absl::Status> TlsConnection::Shutdown() {
  engine_.Close();
  POLLEN_CO_RETURN_IF_ERROR(co_await WriteAll({}));
  const bool has_timers = co_await PollFn(
      [](Context& cx) { return Ready(cx.driver() != nullptr); });
  if (tickets_ == Tickets::kRead && has_timers) {
    std::ignore = co_await Select(
        Operation<void>(this, Side::kWriter, &TlsConnection::PollTickets),
        Sleep(kWaitForTickets));
    tickets_ = Tickets::kIgnore;
  }
  co_return engine_.write_error();
}

// Closing a socket that has unread input resets the connection, and loses what
// it had yet to send. A client that only writes cannot know of the tickets.
Poll<void> TlsConnection::PollTickets(Context& cx, Nothing&) {
  while (!cx.ShouldYield()) {
    const auto [result, cost] = engine_.SkipToData();
    cx.Spend(cost);
    if (result.has_value()) {
      tickets_ = Tickets::kIgnore;
      return Ready();
    }
    if (PollReceive(cx, Side::kWriter).is_pending()) break;
  }
  return Pending();
}

void TlsConnection::Leave(Side side) {
  sending_.Leave(side);
  receiving_.Leave(side);
  // Hands the rest over to a reader that is already waiting.
  if (side == Side::kWriter && engine_.has_unsent()) receiving_.Wake();
}

Poll<void> TlsConnection::PollSend(Context& cx, Side side) {
  if (!engine_.has_unsent()) return Ready();
  return sending_.Drive(cx, side, [this] { return Send(); });
}

Poll<void> TlsConnection::PollReceive(Context& cx, Side side) {
  return receiving_.Drive(cx, side, [this] { return Receive(); });
}

// Not by WriteAll, which if dropped forgets how far it got.
Async<void> TlsConnection::Send() {
  using Then = TlsParcel::Then;
  absl::Status status;
  while (status.ok() &&
         (parcel_.then != Then::kNothing || engine_.TakeOutput(parcel_))) {
    if (!parcel_.records.empty()) {
      const absl::StatusOr<size_t> taken =
          co_await WriteTransport(parcel_.records.view());
      status = taken.ok() && *taken == 0 ? WroteNothing() : taken.status();
      if (status.ok()) parcel_.records.Pop(*taken);
      continue;
    }
    if (parcel_.then == Then::kShutdown) {
      status = co_await ShutDownTransport();
    } else if (needs_flush_) {
      status = co_await FlushTransport();
    }
    parcel_.then = Then::kNothing;
  }
  if (!status.ok()) {
    parcel_.records.Clear();
    parcel_.then = Then::kNothing;
    engine_.FailOutput(std::move(status));
  }
}

Async<void> TlsConnection::Receive() {
  // The other side may have fetched some since this one looked.
  if (engine_.WantsInput()) engine_.GiveInput(co_await ReadTransport());
}

}  // namespace pollen::internal
