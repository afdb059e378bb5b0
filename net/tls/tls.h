// TlsClient and TlsServer: turn any ByteStream into a TlsStream.
//
//   POLLEN_CO_ASSIGN_OR_RETURN(const TlsClient client, TlsClient::Create());
//   POLLEN_CO_ASSIGN_OR_RETURN(
//       TlsStream<TcpStream> stream,
//       co_await client.Connect(std::move(tcp), "example.com"));
//
// Create blocks while it reads files, and is slow: make one and share it. Its
// errors are kInvalidArgument, or those of opening a file. A handshake may read
// one of the system's roots. OpenSSL keeps a server's ticket key for that
// server's life, so make a new one daily to keep TLS 1.2's forward secrecy.
//
// A handshake waits as long as its peer does, so give it a Timeout. If it
// fails, it tells the peer why, drops the transport, and gives:
//   kUnauthenticated  either side refused a certificate or (1.3) its lack
//   kAborted          no version, cipher or application protocol in common, or
//                     the peer broke the protocol or does not speak it
//   kUnavailable      the peer hung up
// or the transport's own error.
//
// Threads: both are cheap to copy, and any number of threads may use one.
// Lifetime: their futures and streams may outlive them.

#ifndef POLLEN_NET_TLS_TLS_H_
#define POLLEN_NET_TLS_TLS_H_

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/tls/options.h"     // IWYU pragma: export
#include "pollen/net/tls/tls_stream.h"  // IWYU pragma: export

namespace pollen {

class TlsClient {
 public:
  static absl::StatusOr<TlsClient> Create(const TlsClientOptions& options = {});

  // Declared so that a move copies, and leaves its source usable.
  TlsClient(const TlsClient&) = default;
  TlsClient& operator=(const TlsClient&) = default;

  // The server's certificate must list `host` among its alternative names. That
  // is a DNS name, which is also sent as SNI, or an IP address, with or without
  // brackets. Anything else, such as an empty string, is kInvalidArgument.
  //
  // In TLS 1.3 a client finishes first, so a refusal of its own certificate
  // comes from a later Read or Shutdown. If dropped: so is the transport.
  template <ByteStream S>
  Async<absl::StatusOr<TlsStream<S>>> Connect(S transport,
                                              std::string_view host) const {
    return TlsStream<S>::Open(context_, std::move(transport),
                              std::string(host));
  }

 private:
  explicit TlsClient(std::shared_ptr<const internal::TlsContext> context)
      : context_(std::move(context)) {}

  std::shared_ptr<const internal::TlsContext> context_;
};

class TlsServer {
 public:
  static absl::StatusOr<TlsServer> Create(const TlsServerOptions& options);

  // Declared so that a move copies, and leaves its source usable.
  TlsServer(const TlsServer&) = default;
  TlsServer& operator=(const TlsServer&) = default;

  // Await it in the connection's own task, or one slow client holds up the
  // rest. If dropped: so is the transport.
  template <ByteStream S>
  Async<absl::StatusOr<TlsStream<S>>> Accept(S transport) const {
    std::string peer = "the client";
    if constexpr (requires { transport.peer_address().ToString(); }) {
      peer = transport.peer_address().ToString();
    }
    return TlsStream<S>::Open(context_, std::move(transport), std::move(peer));
  }

 private:
  explicit TlsServer(std::shared_ptr<const internal::TlsContext> context)
      : context_(std::move(context)) {}

  std::shared_ptr<const internal::TlsContext> context_;
};

}  // namespace pollen

#endif  // POLLEN_NET_TLS_TLS_H_
