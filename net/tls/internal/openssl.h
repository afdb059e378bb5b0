// Owners and helpers for the TLS library's objects. Only .cc files include it.
//
// This package keeps to the calls that OpenSSL and BoringSSL share.

#ifndef POLLEN_NET_TLS_INTERNAL_OPENSSL_H_
#define POLLEN_NET_TLS_INTERNAL_OPENSSL_H_

#include <openssl/bio.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>
#include <openssl/x509v3.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

namespace pollen::internal {

struct SslFree {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(EVP_PKEY_CTX* context) const { EVP_PKEY_CTX_free(context); }
  void operator()(GENERAL_NAMES* names) const { GENERAL_NAMES_free(names); }
  void operator()(SSL* ssl) const { SSL_free(ssl); }
  void operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* entry) const { X509_EXTENSION_free(entry); }
};

template <typename T>
using SslPtr = std::unique_ptr<T, SslFree>;

inline const unsigned char* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

inline std::string_view BytesAt(const unsigned char* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// What `print` writes to the BIO that it is given.
template <typename Print>
std::string Printed(Print print) {
  const SslPtr<BIO> bio(BIO_new(BIO_s_mem()));
  if (bio == nullptr) return {};
  print(bio.get());
  char* text = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(bio.get(), &text));
  return std::string(std::string_view(text, size));
}

// Empties this thread's error queue, and gives the first error of the protocol
// layer, or failing that the last of any.
inline auto TakeSslError() {
  auto error = ERR_get_error();
  while (ERR_GET_LIB(error) != ERR_LIB_SSL && ERR_peek_error() != 0) {
    error = ERR_get_error();
  }
  ERR_clear_error();
  return error;
}

inline std::string_view ReasonOf(decltype(ERR_get_error()) error) {
  const char* const reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "an unknown error in the TLS library";
}

}  // namespace pollen::internal

#endif  // POLLEN_NET_TLS_INTERNAL_OPENSSL_H_
