#include "pollen/net/tls/internal/connection.h"

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/select.h"
#include "pollen/future/yield.h"
#include "pollen/net/internal/socket_steps.h"
#include "pollen/reactors/sleep.h"

namespace pollen::internal {
namespace {

// Bounded, since the peer may be read by the very task that is shutting down.
constexpr absl::Duration kLongestStall = absl::Seconds(1);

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
    absl::Status error = engine_.write_error();
    if (!error.ok() || (result.has_value() && sent)) {
      return Ready(std::move(error));
    }
    if (result.has_value() || PollReceive(cx, Side::kWriter).is_pending()) {
      break;
    }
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
      // A fault, even behind good data, ends a blocked write too.
      if (engine_.has_unsent() && !engine_.write_error().ok()) sending_.Wake();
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
  while (true) {
    const bool is_blocked =
        PollSend(cx, Side::kWriter).is_pending() && engine_.write_error().ok();
    if (is_blocked || cx.ShouldYield()) return Pending();
    std::optional<absl::StatusOr<size_t>> taken = engine_.Encrypt(bytes);
    cx.Spend();
    if (!taken.has_value()) {
      if (PollReceive(cx, Side::kWriter).is_pending()) return Pending();
      continue;
    }
    if (taken->ok() && !bytes.empty()) {
      std::ignore = PollSend(cx, Side::kWriter);
      if (absl::Status error = engine_.write_error(); !error.ok()) {
        return Ready(std::move(error));
      }
    }
    return Ready(*std::move(taken));
  }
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
  co_await Operation<void>(this, Side::kWriter, &TlsConnection::PollClose);
  POLLEN_CO_RETURN_IF_ERROR(co_await WriteAll({}));
  std::ignore = co_await Select(
      Operation<void>(this, Side::kWriter, &TlsConnection::PollPeerSpeaks),
      UntilDeliveredOrStalled());
  co_return engine_.write_error();
}

Poll<void> TlsConnection::PollClose(Context& cx, Nothing&) {
  while (!cx.ShouldYield()) {
    cx.Spend();
    if (engine_.Close()) return Ready();
    if (PollReceive(cx, Side::kWriter).is_pending()) break;
  }
  return Pending();
}

// Takes in the records that the user cannot know of, such as a refusal.
Poll<void> TlsConnection::PollPeerSpeaks(Context& cx, Nothing&) {
  while (!cx.ShouldYield()) {
    const auto [result, cost] = engine_.SkipToData();
    cx.Spend(cost);
    if (result.has_value()) return Ready();
    if (PollReceive(cx, Side::kWriter).is_pending()) break;
  }
  return Pending();
}

Async<void> TlsConnection::UntilDeliveredOrStalled() {
  size_t left = BytesAtRisk();
  if (left == 0) co_return;
  Instant moved_at = Now();
  for (BackOff back_off; left > 0 && Now() < moved_at + kLongestStall;) {
    co_await Sleep(back_off.Next());
    const size_t before = std::exchange(left, BytesAtRisk());
    if (left < before) moved_at = Now();
  }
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
