#include "pollen/net/tls/tls.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/tls/internal/context.h"
#include "pollen/net/tls/internal/openssl.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"

namespace pollen {
namespace {

using internal::SslPtr;
using internal::TlsContext;
using internal::Unsigned;
using Certificates = std::vector<SslPtr<X509>>;

constexpr size_t kMaxPemSize = size_t{16} << 20;
constexpr size_t kMaxAlpnSize = size_t{8} << 10;

// Reads one Pem, and words its errors.
class PemReader {
 public:
  PemReader(const Pem& pem, std::string_view role)
      : pem_(pem),
        operation_(absl::StrCat("load the TLS ", role,
                                pem.is_file() ? " from " : "",
                                pem.is_file() ? pem.path_or_text() : "")) {}

  absl::StatusOr<Certificates> ReadCertificates() {
    POLLEN_ASSIGN_OR_RETURN(const SslPtr<BIO> bio, Open());
    Certificates certificates;
    while (X509* next =
               PEM_read_bio_X509_AUX(bio.get(), nullptr, NoPassword, this)) {
      certificates.emplace_back(next);
    }
    const auto error = internal::TakeSslError();
    if (ERR_GET_LIB(error) != ERR_LIB_PEM ||
        ERR_GET_REASON(error) != PEM_R_NO_START_LINE) {
      return Error(absl::StrCat("certificate ", certificates.size() + 1,
                                " is damaged: ", internal::ReasonOf(error)));
    }
    if (certificates.empty()) return Error("it holds no PEM certificate");
    return certificates;
  }

  absl::StatusOr<SslPtr<EVP_PKEY>> ReadKey() {
    POLLEN_ASSIGN_OR_RETURN(const SslPtr<BIO> bio, Open());
    SslPtr<EVP_PKEY> key(
        PEM_read_bio_PrivateKey(bio.get(), nullptr, NoPassword, this));
    if (key != nullptr) return key;
    return Error(wants_password_ ? "the key is encrypted; decrypt it first"
                                 : "it holds no valid PEM private key");
  }

  absl::Status Error(std::string_view cause) const {
    ERR_clear_error();
    return absl::InvalidArgumentError(absl::StrCat(operation_, ": ", cause));
  }

  // For the result of a call to the library.
  absl::Status Check(long result) const {
    if (result == 1) return absl::OkStatus();
    return Error(internal::ReasonOf(internal::TakeSslError()));
  }

 private:
  // Without it, the library would prompt on the terminal.
  static int NoPassword(char* /*password*/, int /*size*/, int /*writing*/,
                        void* reader) {
    static_cast<PemReader*>(reader)->wants_password_ = true;
    return -1;
  }

  absl::StatusOr<SslPtr<BIO>> Open() {
    if (pem_.is_file()) POLLEN_RETURN_IF_ERROR(ReadFile());
    const std::string& text = pem_.is_file() ? file_ : pem_.path_or_text();
    if (text.size() > kMaxPemSize) return Error("it is over 16 MiB");
    ERR_clear_error();
    SslPtr<BIO> bio(
        BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
    POLLEN_RETURN_IF_ERROR(Check(bio != nullptr ? 1 : 0));
    return bio;
  }

  absl::Status ReadFile() {
    const std::string& path = pem_.path_or_text();
    if (path.find('\0') != std::string::npos) {
      return Error("the path holds a NUL");
    }
    // The usual error would print the path, and so the key.
    if (path.find("-----BEGIN") != std::string::npos) {
      return absl::InvalidArgumentError(
          "Pem::File was given PEM text for a path; use Pem::Text");
    }
    const int fd = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) return ErrnoStatus(errno, operation_);
    const Descriptor closes(fd);
    for (size_t used = 0; used <= kMaxPemSize;) {
      const auto room = internal::RoomAfter(file_, used, kMaxPemSize);
      const ssize_t count = ::read(fd, room.data(), room.size());
      if (count < 0 && errno != EINTR) return ErrnoStatus(errno, operation_);
      if (count > 0) used += count;
      if (count == 0) {
        file_.resize(used);
        break;
      }
    }
    return absl::OkStatus();
  }

  const Pem& pem_;
  const std::string operation_;
  std::string file_;
  bool wants_password_ = false;
};

absl::Status UseCredentials(SSL_CTX* library,
                            const TlsCredentials& credentials) {
  PemReader chain_pem(credentials.certificate_chain, "certificate chain");
  PemReader key_pem(credentials.private_key, "private key");
  POLLEN_ASSIGN_OR_RETURN(const Certificates chain,
                          chain_pem.ReadCertificates());
  POLLEN_ASSIGN_OR_RETURN(const SslPtr<EVP_PKEY> key, key_pem.ReadKey());
  if (X509_check_private_key(chain[0].get(), key.get()) != 1) {
    return key_pem.Error("it does not match the chain's first certificate");
  }
  POLLEN_RETURN_IF_ERROR(
      chain_pem.Check(SSL_CTX_use_certificate(library, chain[0].get())));
  for (size_t i = 1; i < chain.size(); ++i) {
    POLLEN_RETURN_IF_ERROR(
        chain_pem.Check(SSL_CTX_add1_chain_cert(library, chain[i].get())));
  }
  return key_pem.Check(SSL_CTX_use_PrivateKey(library, key.get()));
}

absl::Status Trust(const TlsContext& context, const Pem& roots) {
  SSL_CTX* const library = context.library.get();
  PemReader pem(roots, context.is_server ? "client roots" : "trust roots");
  POLLEN_ASSIGN_OR_RETURN(const Certificates trusted, pem.ReadCertificates());
  for (const SslPtr<X509>& root : trusted) {
    POLLEN_RETURN_IF_ERROR(pem.Check(
        X509_STORE_add_cert(SSL_CTX_get_cert_store(library), root.get())));
    if (!context.is_server) continue;
    // Lets a client with several certificates pick the right one.
    POLLEN_RETURN_IF_ERROR(
        pem.Check(SSL_CTX_add_client_CA(library, root.get())));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> EncodeAlpn(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) {
    if (name.empty() || name.size() > 255) {
      return absl::InvalidArgumentError(absl::StrCat(
          "an ALPN name must have 1 to 255 bytes, not ", name.size()));
    }
    list += static_cast<char>(name.size());
    list += name;
    if (list.size() > kMaxAlpnSize) {
      return absl::InvalidArgumentError("the ALPN names are over 8 KiB in all");
    }
  }
  return list;
}

int ChooseAlpn(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* size,
               const unsigned char* offered, unsigned offered_size,
               void* context) {
  const std::string& own = static_cast<const TlsContext*>(context)->alpn;
  const int result = SSL_select_next_proto(
      const_cast<unsigned char**>(chosen), size, Unsigned(own),
      static_cast<unsigned>(own.size()), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK
                                          : SSL_TLSEXT_ERR_ALERT_FATAL;
}

absl::Status SetUpError() {
  return absl::InternalError(absl::StrCat(
      "set up TLS: ", internal::ReasonOf(internal::TakeSslError())));
}

absl::StatusOr<std::shared_ptr<TlsContext>> NewContext(
    bool is_server, TlsVersion min_version,
    const std::vector<std::string>& alpn) {
  auto context = std::make_shared<TlsContext>();
  context->is_server = is_server;
  POLLEN_ASSIGN_OR_RETURN(context->alpn, EncodeAlpn(alpn));
  ERR_clear_error();
  context->library.reset(SSL_CTX_new(TLS_method()));
  SSL_CTX* const library = context->library.get();
  const int oldest =
      min_version == TlsVersion::k13 ? TLS1_3_VERSION : TLS1_2_VERSION;
  // TLS 1.2 gets the kinds of cipher that 1.3 kept.
  if (library == nullptr ||
      (SSL_CTX_get_min_proto_version(library) <
           oldest &&  // The system may ask more.
       SSL_CTX_set_min_proto_version(library, oldest) != 1) ||
      SSL_CTX_set_cipher_list(library, "ECDHE+AESGCM:ECDHE+CHACHA20") != 1) {
    return SetUpError();
  }
  SSL_CTX_set_options(library, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(library, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  // Clients resume by tickets, which cost the server no memory.
  SSL_CTX_set_session_cache_mode(library, SSL_SESS_CACHE_OFF);
  // A trusted certificate need not be self-signed.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(library),
                              X509_V_FLAG_PARTIAL_CHAIN);
  return context;
}

}  // namespace

absl::StatusOr<TlsClient> TlsClient::Create(const TlsClientOptions& options) {
  POLLEN_ASSIGN_OR_RETURN(
      std::shared_ptr<TlsContext> context,
      NewContext(/*is_server=*/false, options.min_version, options.alpn));
  SSL_CTX* const library = context->library.get();
  if (!options.insecure_skip_verification) {
    SSL_CTX_set_verify(library, SSL_VERIFY_PEER, nullptr);
  }
  if (options.trust_roots.has_value()) {
    POLLEN_RETURN_IF_ERROR(Trust(*context, *options.trust_roots));
  } else if (SSL_CTX_set_default_verify_paths(library) != 1) {
    return SetUpError();
  }
  if (options.credentials.has_value()) {
    POLLEN_RETURN_IF_ERROR(UseCredentials(library, *options.credentials));
  }
  // This one call gives zero for success.
  if (SSL_CTX_set_alpn_protos(library, Unsigned(context->alpn),
                              static_cast<unsigned>(context->alpn.size())) !=
      0) {
    return SetUpError();
  }
  return TlsClient(std::move(context));
}

absl::StatusOr<TlsServer> TlsServer::Create(const TlsServerOptions& options) {
  POLLEN_ASSIGN_OR_RETURN(
      std::shared_ptr<TlsContext> context,
      NewContext(/*is_server=*/true, options.min_version, options.alpn));
  SSL_CTX* const library = context->library.get();
  POLLEN_RETURN_IF_ERROR(UseCredentials(library, options.credentials));
  SSL_CTX_set_num_tickets(library, 1);
  if (options.client_roots.has_value()) {
    POLLEN_RETURN_IF_ERROR(Trust(*context, *options.client_roots));
    SSL_CTX_set_verify(
        library, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    // Each resumption earns a new ticket, so a client could otherwise outlast
    // its certificate.
    SSL_CTX_set_options(library, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(library, 0);
  }
  if (!context->alpn.empty()) {
    SSL_CTX_set_alpn_select_cb(library, ChooseAlpn, context.get());
  }
  return TlsServer(std::move(context));
}

}  // namespace pollen
