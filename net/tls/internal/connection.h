// TlsConnection: moves records between a TlsEngine and a transport. TlsStream
// documents the operations.
//
// All progress is kept here and none in the futures, so dropping one loses
// nothing. Threads: one reader and one writer at a time.

#ifndef POLLEN_NET_TLS_INTERNAL_CONNECTION_H_
#define POLLEN_NET_TLS_INTERNAL_CONNECTION_H_

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/any_future.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/internal/innermost.h"
#include "pollen/net/stream_socket.h"
#include "pollen/net/tls/identity.h"
#include "pollen/net/tls/internal/buffers.h"
#include "pollen/net/tls/internal/engine.h"
#include "pollen/net/tls/internal/shared_job.h"
#include "pollen/reactors/chunk.h"

namespace pollen::internal {

class TlsConnection : public Pooled {
 public:
  struct Nothing {};

  // A future that calls one of the connection's Poll methods.
  template <typename T, typename Argument = Nothing>
  class [[nodiscard]] Operation {
   public:
    using Output = T;
    using Method = Poll<T> (TlsConnection::*)(Context&, Argument&);

    Operation(TlsConnection* connection, Side side, Method method,
              Argument argument = {})
        : connection_(connection),
          method_(method),
          argument_(argument),
          side_(side) {}
    Operation(Operation&& other) noexcept
        : Operation(other.connection_, other.side_, other.method_,
                    other.argument_) {
      if (other.polled_) MovedAfterPoll("A TLS operation");
    }
    ~Operation() { withdraw(); }

    Poll<T> poll(Context& cx) {
      if (connection_ == nullptr) PolledAfterReady("A TLS operation");
      polled_ = true;
      Poll<T> result = (connection_->*method_)(cx, argument_);
      if (result.is_ready()) {
        withdraw();
        connection_ = nullptr;
      }
      return result;
    }

    void withdraw() {
      if (std::exchange(polled_, false)) connection_->Leave(side_);
    }

   private:
    TlsConnection* connection_;
    Method method_;
    Argument argument_;
    Side side_;
    bool polled_ = false;
  };

  virtual ~TlsConnection() = default;

  Async<absl::Status> Handshake(std::shared_ptr<const TlsContext> context,
                                std::string peer);

  Operation<absl::StatusOr<size_t>, std::span<char>> Read(
      std::span<char> buffer) {
    return {this, Side::kReader, &TlsConnection::PollRead, buffer};
  }
  Operation<absl::StatusOr<Chunk>> ReadChunk() {
    return {this, Side::kReader, &TlsConnection::PollReadChunk};
  }
  Operation<absl::StatusOr<size_t>, std::string_view> Write(
      std::string_view bytes) {
    return {this, Side::kWriter, &TlsConnection::PollWrite, bytes};
  }
  Operation<absl::Status, std::string_view> WriteAll(std::string_view bytes) {
    return {this, Side::kWriter, &TlsConnection::PollWriteAll, bytes};
  }
  Async<absl::Status> Shutdown();

  const TlsAgreement& agreed() const { return engine_.agreed(); }
  std::optional<TlsIdentity> PeerIdentity() { return engine_.PeerIdentity(); }

 protected:
  explicit TlsConnection(bool needs_flush) : needs_flush_(needs_flush) {}

 private:
  virtual AnyFuture<absl::StatusOr<Chunk>> ReadTransport() = 0;
  virtual AnyFuture<absl::StatusOr<size_t>> WriteTransport(
      std::string_view bytes) = 0;
  virtual AnyFuture<absl::Status> FlushTransport() = 0;
  virtual AnyFuture<absl::Status> ShutDownTransport() = 0;
  // What a reset would discard.
  virtual size_t BytesAtRisk() = 0;

  Poll<absl::Status> PollHandshake(Context& cx, Nothing&);
  Poll<void> PollAlert(Context& cx, Nothing&);
  Poll<absl::StatusOr<size_t>> PollRead(Context& cx, std::span<char>& buffer);
  Poll<absl::StatusOr<Chunk>> PollReadChunk(Context& cx, Nothing&);
  Poll<absl::StatusOr<size_t>> PollWrite(Context& cx, std::string_view& bytes);
  Poll<absl::Status> PollWriteAll(Context& cx, std::string_view& bytes);
  Poll<void> PollClose(Context& cx, Nothing&);
  Poll<void> PollPeerSpeaks(Context& cx, Nothing&);
  Async<void> UntilDeliveredOrStalled();
  void Leave(Side side);

  Poll<void> PollSend(Context& cx, Side side);
  Poll<void> PollReceive(Context& cx, Side side);
  Async<void> Send();
  Async<void> Receive();
  Async<void> DiscardInput();

  TlsEngine engine_;
  TlsParcel parcel_;  // Belongs to the sending job, and outlasts it.
  SharedJob sending_;
  SharedJob receiving_;
  const bool needs_flush_;
};

template <ByteStream S>
class TlsConnectionOver final : public TlsConnection {
 public:
  explicit TlsConnectionOver(S&& transport)
      : TlsConnection(/*needs_flush=*/!std::derived_from<S, StreamSocket>),
        transport_(std::move(transport)) {}

  S& transport() { return transport_; }

 private:
  AnyFuture<absl::StatusOr<Chunk>> ReadTransport() override {
    if constexpr (requires {
                    {
                      transport_.ReadChunk()
                    } -> FutureOf<absl::StatusOr<Chunk>>;
                  }) {
      return transport_.ReadChunk();
    } else {
      return ReadIntoChunk();
    }
  }
  AnyFuture<absl::StatusOr<size_t>> WriteTransport(
      std::string_view bytes) override {
    return transport_.Write(bytes);
  }
  AnyFuture<absl::Status> FlushTransport() override {
    return transport_.Flush();
  }
  AnyFuture<absl::Status> ShutDownTransport() override {
    return transport_.Shutdown();
  }

  size_t BytesAtRisk() override {
    if constexpr (CanReset<decltype(Innermost(transport_))>) {
      return Innermost(transport_).unsent_bytes();
    } else {
      return 0;
    }
  }

  Async<absl::StatusOr<Chunk>> ReadIntoChunk() {
    std::unique_ptr<ChunkBuffer> buffer = ChunkBuffer::New();
    POLLEN_CO_ASSIGN_OR_RETURN(
        const size_t count,
        co_await transport_.Read(std::span<char>(buffer->bytes)));
    co_return ChunkBuffer::Lend(std::move(buffer), count);
  }

  S transport_;
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_TLS_INTERNAL_CONNECTION_H_
