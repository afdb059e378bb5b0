// A TCP proxy that can terminate TLS.
//
// An end of stream passes through, in each direction by itself. Whatever else
// ends a connection resets it, so that a cut never looks like a clean end.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/cleanup/cleanup.h"
#include "absl/flags/flag.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/examples/common/drain.h"
#include "pollen/examples/common/server_main.h"
#include "pollen/net/tls/tls.h"
#include "pollen/pollen.h"

ABSL_FLAG(std::string, upstream, "", "The HOST:PORT to pass connections to");
ABSL_FLAG(std::string, tls_cert, "",
          "A PEM file of certificates. With it, clients must speak TLS");
ABSL_FLAG(std::string, tls_key, "", "The PEM file of the key to --tls_cert");
ABSL_FLAG(int, max_connections, 1024,
          "How many clients to serve at once. The rest wait to be accepted");
ABSL_FLAG(examples::Period, idle_timeout, {absl::Seconds(60)},
          "Resets a connection on which no bytes move for this long");

namespace {

using pollen::Async;
using pollen::CancellationToken;
using pollen::TcpStream;

// For a handshake, and for connecting, unless --idle_timeout is shorter.
constexpr absl::Duration kSetUpTimeout = absl::Seconds(10);
// How long a draining proxy watches a connection before it calls it idle.
constexpr absl::Duration kQuiet = absl::Seconds(1);

struct Config {
  std::string upstream;
  std::optional<pollen::TlsServer> tls;
  size_t max_connections = 0;
  absl::Duration idle_timeout;
  absl::Duration set_up_timeout;
};

// A client's stream, watched. A proxy cannot see where a request ends, so it
// takes a client that spoke last to be waiting for an answer.
template <pollen::ByteStream S>
class Client {
 public:
  Client(S& stream, TcpStream& socket) : stream_(stream), socket_(socket) {}

  auto Read(std::span<char> buffer) { return stream_.Read(buffer); }
  Async<absl::StatusOr<pollen::Chunk>> ReadChunk() {
    absl::StatusOr<pollen::Chunk> chunk = co_await stream_.ReadChunk();
    if (chunk.ok() && !chunk->empty()) spoke_last_ = true;
    co_return chunk;
  }
  auto Write(std::string_view bytes) { return Answering().Write(bytes); }
  auto WriteAll(std::string_view bytes) { return Answering().WriteAll(bytes); }
  auto Flush() { return stream_.Flush(); }
  auto Shutdown() { return stream_.Shutdown(); }
  TcpStream& inner() { return socket_; }  // For CopyBidirectional to reset.

  // Finishes once the proxy is draining and nothing is in flight here.
  Async<void> UntilDrained(CancellationToken stop) {
    co_await stop.Cancelled();
    while (true) {
      const uint64_t writes = writes_;
      const bool delivered = socket_.unsent_bytes() == 0;
      co_await pollen::Sleep(kQuiet);
      if (delivered && writes == writes_ && !spoke_last_) co_return;
    }
  }

 private:
  S& Answering() {
    spoke_last_ = false;
    ++writes_;
    return stream_;
  }

  S& stream_;
  TcpStream& socket_;
  bool spoke_last_ = false;
  uint64_t writes_ = 0;
};

absl::Status Explain(const absl::Status& status, std::string_view step) {
  if (!pollen::IsTimeout(status)) return status;
  return absl::DeadlineExceededError(absl::StrCat(step, " took too long"));
}

template <typename S>
Async<absl::Status> Relay(Client<S> client, const Config& config,
                          CancellationToken stop) {
  absl::Cleanup reset = [&client] { client.inner().ResetOnClose(); };
  absl::StatusOr<TcpStream> upstream = co_await Timeout(
      config.set_up_timeout, TcpStream::Connect(config.upstream));
  if (!upstream.ok()) {
    co_return Explain(upstream.status(), "connecting to " + config.upstream);
  }
  std::move(reset).Cancel();  // From here on, the copy sees to that.

  const auto first = co_await Select(
      pollen::CopyBidirectional(client, *upstream, config.idle_timeout),
      client.UntilDrained(stop));
  co_return first.index() == 0 ? std::get<0>(first).status() : absl::OkStatus();
}

Async<void> ShortlyAfter(CancellationToken stop) {
  co_await stop.Cancelled();
  co_await pollen::Sleep(kQuiet);
}

Async<absl::Status> Proxy(TcpStream socket, const Config* config,
                          CancellationToken stop) {
  if (!config->tls) {
    co_return co_await Relay(Client(socket, socket), *config, stop);
  }
  auto first = co_await Select(
      Timeout(config->set_up_timeout, config->tls->Accept(std::move(socket))),
      ShortlyAfter(stop));
  if (first.index() == 1) co_return absl::OkStatus();
  auto& tls = std::get<0>(first);
  if (!tls.ok()) co_return Explain(tls.status(), "a TLS handshake");
  co_return co_await Relay(Client(*tls, tls->transport()), *config, stop);
}

Async<absl::Status> Serve(pollen::TcpListener listener, CancellationToken stop,
                          Config config) {
  const auto proxy = [&](TcpStream socket, examples::Drain&) {
    return Proxy(std::move(socket), &config, stop);
  };
  co_return co_await examples::ServeUntil(stop, std::move(listener), proxy,
                                          config.max_connections);
}

// A name is looked up for each connection, so it need not exist yet.
bool IsHostAndPort(std::string_view text) {
  if (const auto address = pollen::SocketAddress::Parse(text); address.ok()) {
    return address->port() != 0;
  }
  const size_t colon = text.find_first_of(":/[ ");
  int port = 0;
  return colon != 0 && colon != text.npos && text[colon] == ':' &&
         absl::SimpleAtoi(text.substr(colon + 1), &port) && port > 0 &&
         port <= UINT16_MAX;
}

absl::StatusOr<examples::Server> Prepare() {
  Config config;
  config.upstream = absl::GetFlag(FLAGS_upstream);
  absl::StripAsciiWhitespace(&config.upstream);
  if (!IsHostAndPort(config.upstream)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--upstream must be HOST:PORT, with a port from 1 to 65535, not \"",
        config.upstream, "\""));
  }

  if (absl::GetFlag(FLAGS_max_connections) < 1) {
    return absl::InvalidArgumentError("--max_connections must be at least 1");
  }
  config.max_connections = absl::GetFlag(FLAGS_max_connections);

  config.idle_timeout = absl::GetFlag(FLAGS_idle_timeout).value;
  if (config.idle_timeout == absl::ZeroDuration()) {
    return absl::InvalidArgumentError(
        "--idle_timeout must be more than 0; for none, pass inf");
  }
  config.set_up_timeout = std::min(config.idle_timeout, kSetUpTimeout);

  const std::string certificate = absl::GetFlag(FLAGS_tls_cert);
  const std::string key = absl::GetFlag(FLAGS_tls_key);
  if (certificate.empty() != key.empty()) {
    return absl::InvalidArgumentError("--tls_cert and --tls_key go together");
  }
  if (!certificate.empty()) {
    POLLEN_ASSIGN_OR_RETURN(
        config.tls,
        pollen::TlsServer::Create(
            {.credentials = {
                 .certificate_chain = pollen::Pem::File(certificate),
                 .private_key = pollen::Pem::File(key)}}));
  }
  return [config](pollen::TcpListener listener, const CancellationToken& stop) {
    return Serve(std::move(listener), stop, config);
  };
}

}  // namespace

int main(int argc, char** argv) {
  return examples::ServerMain(argc, argv, "A TCP proxy that can terminate TLS.",
                              Prepare);
}
