// What a TlsClient and a TlsServer are made from. Plain values.

#ifndef POLLEN_NET_TLS_OPTIONS_H_
#define POLLEN_NET_TLS_OPTIONS_H_

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pollen {

// Certificates or a key in PEM form, of at most 16 MiB.
class Pem {
 public:
  Pem() = default;

  // The file is read once, when the client or server is created.
  static Pem File(std::string path) { return {std::move(path), true}; }
  static Pem Text(std::string text) { return {std::move(text), false}; }

  bool is_file() const { return is_file_; }
  const std::string& path_or_text() const { return path_or_text_; }

 private:
  Pem(std::string path_or_text, bool is_file)
      : path_or_text_(std::move(path_or_text)), is_file_(is_file) {}

  std::string path_or_text_;
  bool is_file_ = false;
};

// How one side proves who it is. One file may hold both parts.
struct TlsCredentials {
  Pem certificate_chain;  // Its own certificate first, then any intermediates.
  Pem private_key;        // Not encrypted.
};

enum class TlsVersion { k12, k13 };

// The initializers let a designated list leave fields out without a warning.
struct TlsClientOptions {
  // The server's chain must reach one of these. By default they are the
  // system's, or those that SSL_CERT_FILE and SSL_CERT_DIR name.
  std::optional<Pem> trust_roots = std::nullopt;

  // For a server that asks for a client certificate.
  std::optional<TlsCredentials> credentials = std::nullopt;

  // Application protocols to offer, such as "h2".
  std::vector<std::string> alpn = {};

  TlsVersion min_version = TlsVersion::k12;

  // Accepts any certificate, so anyone on the path can pose as the server.
  bool insecure_skip_verification = false;
};

struct TlsServerOptions {
  TlsCredentials credentials = {};

  // If set, every client must show a certificate whose chain reaches one of
  // these. No session is then resumed, so each connection is verified afresh.
  std::optional<Pem> client_roots = std::nullopt;

  // Application protocols, best first. A client that offers only others is
  // refused; one that offers none is served.
  std::vector<std::string> alpn = {};

  TlsVersion min_version = TlsVersion::k12;
};

}  // namespace pollen

#endif  // POLLEN_NET_TLS_OPTIONS_H_
