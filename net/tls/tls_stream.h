// TlsStream<S>: a ByteStream that encrypts another, its transport. See tls.h.
//
// End what you send with Shutdown. Without it the peer cannot tell the end from
// an attack, and reports an error after the last byte, as Read does here:
//   kDataLoss         the transport ended before the TLS stream did
//   kAborted          a forged or malformed record, or an alert from the peer
//   kUnauthenticated  the server refused this client's certificate
// Errors stick. The last two end both directions; the first, and the
// transport's own, end only the direction that met them.
//
// It holds at most 64 KiB of data to send, and one read of the transport. When
// idle over a transport that has ReadChunk, it holds neither buffer.
//
// Threads: one task may read while another writes. Lifetime: it must outlive
// its futures, though it may be moved meanwhile, and so must the buffers given
// to them. Dropping it drops the transport, and sends nothing; without a
// Shutdown, input that comes late can make a socket discard its last bytes.

#ifndef POLLEN_NET_TLS_TLS_STREAM_H_
#define POLLEN_NET_TLS_TLS_STREAM_H_

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/split.h"
#include "pollen/net/tls/identity.h"  // IWYU pragma: export
#include "pollen/net/tls/internal/connection.h"
#include "pollen/net/tls/options.h"

namespace pollen {

template <ByteStream S>
class TlsStream {
 public:
  // Gives absl::StatusOr<size_t>: how many bytes it put in `buffer`. Zero is
  // the peer's Shutdown, or an empty buffer. If dropped: nothing is lost.
  auto Read(std::span<char> buffer) { return connection().Read(buffer); }

  // Gives absl::StatusOr<Chunk>, empty at the end of the stream. It holds no
  // buffer while it waits. If dropped: nothing is lost.
  auto ReadChunk() { return connection().ReadChunk(); }

  // Gives absl::StatusOr<size_t>: how many bytes it took. They usually leave at
  // once, and otherwise during any later or pending operation, a read included;
  // so Flush if there will be none. If dropped: it took none.
  auto Write(std::string_view bytes) { return connection().Write(bytes); }

  // Gives absl::Status once the transport has all the bytes, and is flushed.
  // If dropped: a prefix may have been taken, and its length is lost.
  auto WriteAll(std::string_view bytes) { return connection().WriteAll(bytes); }

  // Gives absl::Status. If dropped: it can be called again.
  auto Flush() { return WriteAll({}); }

  // Flushes, sends close_notify and shuts the transport down. Reading goes on.
  //
  // Over TCP it then waits until the peer has everything, sends data, ends, or
  // takes nothing for a second. For a socket that is closed before it has read
  // the peer's tickets or close_notify discards what it has yet to send.
  // If dropped: it can be called again.
  Async<absl::Status> Shutdown() { return connection().Shutdown(); }

  // See split.h.
  Halves<TlsStream> Split() && { return pollen::Split(std::move(*this)); }

  // The application protocol that was agreed, or empty.
  const std::string& alpn() const { return connection().agreed().alpn; }

  // The name that the client sent as SNI, or empty. Any client can send any.
  const std::string& server_name() const {
    return connection().agreed().server_name;
  }

  TlsVersion version() const { return connection().agreed().version; }

  // Empty unless the peer's certificate was verified.
  std::optional<TlsIdentity> peer_identity() const {
    return connection().PeerIdentity();
  }

  // The transport, for its addresses and options. Do not read or write it.
  S& inner() { return connection().transport(); }
  const S& inner() const { return connection().transport(); }

 private:
  friend class TlsClient;
  friend class TlsServer;
  using Connection = internal::TlsConnectionOver<S>;

  explicit TlsStream(S&& transport)
      : connection_(std::make_unique<Connection>(std::move(transport))) {}

  static Async<absl::StatusOr<TlsStream>> Open(
      std::shared_ptr<const internal::TlsContext> context, S transport,
      std::string peer) {
    TlsStream stream(std::move(transport));
    POLLEN_CO_RETURN_IF_ERROR(co_await stream.connection().Handshake(
        std::move(context), std::move(peer)));
    co_return stream;
  }

  Connection& connection() const {
    if (connection_ == nullptr) {
      internal::Misuse(
          "a TLS stream was used after it was moved from. Use its new owner.");
    }
    return *connection_;
  }

  std::unique_ptr<Connection> connection_;
};

}  // namespace pollen

#endif  // POLLEN_NET_TLS_TLS_STREAM_H_
