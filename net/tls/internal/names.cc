#include "pollen/net/tls/internal/names.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace pollen::internal {
namespace {

constexpr size_t kMaxHostSize = 253;

// The 4 or 16 bytes of an IP address, or none if `host` is not one.
std::string AddressBytes(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  }
  std::array<char, 16> bytes{};
  if (absl::StrContains(host, '\0')) return {};
  if (::inet_pton(AF_INET, std::string(host).c_str(), bytes.data()) == 1) {
    return {bytes.data(), 4};
  }
  const std::string unscoped(host.substr(0, host.find('%')));
  if (::inet_pton(AF_INET6, unscoped.c_str(), bytes.data()) == 1) {
    return {bytes.data(), 16};
  }
  return {};
}

// What is wrong with a DNS name, or null. To the library, an empty name means
// any name, and a leading dot any subdomain.
const char* FaultIn(std::string_view name) {
  if (name.empty()) return "the host name is empty";
  if (name.starts_with('.') || name.ends_with('.') ||
      absl::StrContains(name, "..")) {
    return "the host name has an empty label";
  }
  if (absl::StrContains(name, ':')) {
    return "give the host alone, with no scheme or port";
  }
  const bool is_plain = std::ranges::all_of(name, [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
  });
  return is_plain ? nullptr
                  : "a host name has only ASCII letters, digits, '-', '_' and "
                    "'.'; write any other in Punycode";
}

std::string_view BytesOf(const ASN1_STRING* text) {
  return BytesAt(ASN1_STRING_get0_data(text), ASN1_STRING_length(text));
}

std::string CommonNameIn(X509* certificate) {
  auto* const subject = X509_get_subject_name(certificate);
  std::string name;
  for (int i = -1;
       (i = X509_NAME_get_index_by_NID(subject, NID_commonName, i)) >= 0;) {
    unsigned char* text = nullptr;
    const int size = ASN1_STRING_to_UTF8(
        &text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, i)));
    name = BytesAt(text, std::max(size, 0));
    OPENSSL_free(text);
  }
  return name;
}

void AddName(const GENERAL_NAME& name, TlsIdentity& identity) {
  if (name.type == GEN_DNS) {
    identity.dns_names.emplace_back(BytesOf(name.d.dNSName));
  } else if (name.type == GEN_URI) {
    identity.uris.emplace_back(BytesOf(name.d.uniformResourceIdentifier));
  } else if (name.type == GEN_EMAIL) {
    identity.emails.emplace_back(BytesOf(name.d.rfc822Name));
  } else if (name.type == GEN_IPADD) {
    const std::string_view bytes = BytesOf(name.d.iPAddress);
    if (bytes.size() != 4 && bytes.size() != 16) return;
    std::array<char, INET6_ADDRSTRLEN> text{};
    ::inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(),
                text.data(), text.size());
    identity.ip_addresses.emplace_back(text.data());
  }
}

}  // namespace

absl::Status ExpectHost(SSL* ssl, std::string_view host) {
  const auto error = [host](std::string_view cause) {
    return absl::InvalidArgumentError(absl::StrCat(
        "TLS handshake with \"",
        absl::Utf8SafeCHexEscape(host.substr(0, kMaxHostSize)), "\": ", cause));
  };
  host = absl::StripSuffix(absl::StripAsciiWhitespace(host), ".");
  if (host.size() > kMaxHostSize) {
    return error("the host name is over 253 bytes");
  }
  X509_VERIFY_PARAM* const checks = SSL_get0_param(ssl);
  bool ok = false;
  if (const std::string address = AddressBytes(host); !address.empty()) {
    ok = X509_VERIFY_PARAM_set1_ip(checks, Unsigned(address), address.size()) ==
         1;
  } else {
    if (const char* fault = FaultIn(host)) return error(fault);
    const std::string name = absl::AsciiStrToLower(host);
    X509_VERIFY_PARAM_set_hostflags(checks,
                                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
                                        X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
    ok = X509_VERIFY_PARAM_set1_host(checks, name.data(), name.size()) == 1 &&
         SSL_set_tlsext_host_name(ssl, name.c_str()) == 1;
  }
  return ok ? absl::OkStatus() : error(ReasonOf(TakeSslError()));
}

TlsIdentity IdentityIn(X509* certificate) {
  TlsIdentity identity;
  identity.subject = Printed([&](BIO* out) {
    X509_NAME_print_ex(out, X509_get_subject_name(certificate), 0,
                       XN_FLAG_RFC2253 & ~ASN1_STRFLGS_ESC_MSB);
  });
  identity.common_name = CommonNameIn(certificate);
  const SslPtr<GENERAL_NAMES> names(static_cast<GENERAL_NAMES*>(
      X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  const auto count = static_cast<int>(sk_GENERAL_NAME_num(names.get()));
  for (int i = 0; i < count; ++i) {
    AddName(*sk_GENERAL_NAME_value(names.get(), i), identity);
  }
  identity.certificate =
      Printed([&](BIO* out) { PEM_write_bio_X509(out, certificate); });
  return identity;
}

}  // namespace pollen::internal
