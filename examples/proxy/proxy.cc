// A TCP proxy that can terminate TLS.
//
// An end of stream passes through, in each direction by itself. Whatever else
// ends a connection resets it, so that a cut never looks like a clean end.
//
// A proxy cannot tell a pause from the end of a conversation. So while it
// drains, each connection runs until it ends or the grace does.

#include <algorithm>
#include <cstddef>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/flags/flag.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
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

struct Config {
  std::string upstream;
  std::optional<pollen::TlsServer> tls;
  size_t max_connections = 0;
  absl::Duration idle_timeout;
  absl::Duration set_up_timeout;
};

absl::Status Explain(const absl::Status& status, std::string_view step) {
  if (!pollen::IsTimeout(status)) return status;
  return absl::DeadlineExceededError(absl::StrCat(step, " took too long"));
}

// `client` is `socket`, or TLS on top of it.
template <pollen::ByteStream S>
Async<absl::Status> Relay(S& client, TcpStream& socket, const Config& config) {
  absl::Cleanup reset = [&socket] { socket.ResetOnClose(); };
  absl::StatusOr<TcpStream> upstream = co_await Timeout(
      config.set_up_timeout, TcpStream::Connect(config.upstream));
  if (!upstream.ok()) {
    co_return Explain(upstream.status(), "connecting to " + config.upstream);
  }
  std::move(reset).Cancel();  // From here on, the copy sees to that.
  const auto copied = co_await pollen::CopyBidirectional(client, *upstream,
                                                         config.idle_timeout);
  co_return copied.status();
}

Async<absl::Status> Proxy(TcpStream socket, const Config* config) {
  if (!config->tls) co_return co_await Relay(socket, socket, *config);
  auto tls = co_await Timeout(config->set_up_timeout,
                              config->tls->Accept(std::move(socket)));
  if (!tls.ok()) co_return Explain(tls.status(), "a TLS handshake");
  co_return co_await Relay(*tls, tls->inner(), *config);
}

Async<absl::Status> Serve(pollen::TcpListener listener, CancellationToken stop,
                          Config config) {
  const auto proxy = [&](TcpStream socket, examples::Drain&) {
    return Proxy(std::move(socket), &config);
  };
  co_return co_await examples::ServeUntil(stop, std::move(listener), proxy,
                                          config.max_connections);
}

// A name is looked up again for each connection, so it need not exist yet.
absl::Status CheckUpstream(const std::string& upstream) {
  POLLEN_ASSIGN_OR_RETURN(auto runtime,
                          pollen::MakeRuntime({.executor = "single_thread"}));
  const auto found =
      runtime.BlockOn(Timeout(absl::Seconds(1), pollen::Resolve(upstream)));
  if (found.ok() && found->front().port() == 0) {
    return absl::InvalidArgumentError("--upstream needs a port other than 0");
  }
  if (found.ok()) return absl::OkStatus();
  const std::string fault = absl::StrCat(
      "--upstream: ", Explain(found.status(), "the lookup").message());
  if (absl::IsInvalidArgument(found.status())) {
    return absl::InvalidArgumentError(fault);
  }
  std::cerr << fault << "; each connection will try again\n";
  return absl::OkStatus();
}

absl::StatusOr<examples::Server> Prepare() {
  Config config;
  config.upstream = absl::GetFlag(FLAGS_upstream);
  POLLEN_RETURN_IF_ERROR(CheckUpstream(config.upstream));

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
