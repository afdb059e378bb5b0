// The names in certificates: which one to expect, and which a peer has.

#ifndef POLLEN_NET_TLS_INTERNAL_NAMES_H_
#define POLLEN_NET_TLS_INTERNAL_NAMES_H_

#include <string_view>

#include "absl/status/status.h"
#include "pollen/net/tls/identity.h"
#include "pollen/net/tls/internal/openssl.h"

namespace pollen::internal {

// Makes a client check for `host`, and send it as SNI unless it is an address.
absl::Status ExpectHost(SSL* ssl, std::string_view host);

TlsIdentity IdentityIn(X509* certificate);

}  // namespace pollen::internal

#endif  // POLLEN_NET_TLS_INTERNAL_NAMES_H_
