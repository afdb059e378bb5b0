// TlsContext: what the connections of one client or server share. It never
// changes once made, so any thread may use it.

#ifndef POLLEN_NET_TLS_INTERNAL_CONTEXT_H_
#define POLLEN_NET_TLS_INTERNAL_CONTEXT_H_

#include <string>

#include "pollen/net/tls/internal/openssl.h"

namespace pollen::internal {

struct TlsContext {
  SslPtr<SSL_CTX> library;
  bool is_server = false;
  std::string alpn;  // Each name after a byte that gives its length.
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_TLS_INTERNAL_CONTEXT_H_
