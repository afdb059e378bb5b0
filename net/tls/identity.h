// TlsIdentity: what a peer's verified certificate says. A plain value.

#ifndef POLLEN_NET_TLS_IDENTITY_H_
#define POLLEN_NET_TLS_IDENTITY_H_

#include <string>
#include <vector>

namespace pollen {

struct TlsIdentity {
  std::string subject;      // As in RFC 2253: "CN=alice,O=Example".
  std::string common_name;  // In UTF-8. The last, if there are several.

  // Its alternative names.
  std::vector<std::string> dns_names;
  std::vector<std::string> ip_addresses;
  std::vector<std::string> uris;
  std::vector<std::string> emails;

  std::string certificate;  // All of it, as PEM.
};

}  // namespace pollen

#endif  // POLLEN_NET_TLS_IDENTITY_H_
