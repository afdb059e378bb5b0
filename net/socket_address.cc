#include "pollen/net/socket_address.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace pollen {
namespace {

using internal::HostAndPort;
using internal::InvalidAddress;

constexpr std::array<uint8_t, 12> kMapped = {0, 0, 0, 0, 0,    0,
                                             0, 0, 0, 0, 0xff, 0xff};
constexpr size_t kMaxText = 255;
constexpr const char* kTooLong = "it is longer than 255 bytes";
constexpr const char* kBadPort = "the port must be a number from 0 to 65535";

template <typename Number>
bool ParseNumber(std::string_view text, Number& number) {
  const char* const end = text.data() + text.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it has an end.
  const auto result = std::from_chars(text.data(), end, number);
  return result.ec == std::errc() && result.ptr == end;
}

bool IsBracketed(std::string_view host) {
  return host.starts_with('[') && host.ends_with(']');
}

const char* FaultOf(std::string_view host) {
  if (host.empty()) {
    return "it has no host; 0.0.0.0 or [::] stands for every interface";
  }
  return absl::StrContains(host, '\0') ? "it holds a NUL byte" : nullptr;
}

template <typename Sockaddr>
RawAddress Wrap(const Sockaddr& address) {
  RawAddress raw;
  std::memcpy(&raw.storage, &address, sizeof(address));
  raw.size = sizeof(address);
  return raw;
}

}  // namespace

namespace internal {

absl::Status InvalidAddress(std::string_view text, std::string_view reason) {
  return absl::InvalidArgumentError(
      absl::StrCat("invalid address \"",
                   absl::CHexEscape(text.substr(0, kMaxText)), "\": ", reason));
}

absl::StatusOr<HostAndPort> HostAndPort::Split(std::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  const size_t colon = text.rfind(':');
  if (colon == text.npos || text.ends_with(']')) {
    return InvalidAddress(text, "it has no port; write HOST:PORT");
  }
  HostAndPort parts{.text = text, .host = text.substr(0, colon)};
  if (absl::StrContains(parts.host, ':') && !IsBracketed(parts.host)) {
    return InvalidAddress(text,
                          "write HOST:PORT, with IPv6 in brackets: [::1]:80");
  }
  if (const char* fault = FaultOf(parts.host)) {
    return InvalidAddress(text, fault);
  }
  if (!ParseNumber(text.substr(colon + 1), parts.port)) {
    return InvalidAddress(text, kBadPort);
  }
  return parts;
}

absl::StatusOr<HostAndPort> HostAndPort::Of(std::string_view host, int port) {
  host = absl::StripAsciiWhitespace(host);
  if (const char* fault = FaultOf(host)) return InvalidAddress(host, fault);
  if (port < 0 || port > UINT16_MAX) {
    return InvalidAddress(absl::StrCat(host, ":", port), kBadPort);
  }
  return HostAndPort{
      .text = host, .host = host, .port = static_cast<uint16_t>(port)};
}

absl::StatusOr<SocketAddress> HostAndPort::ToAddress() const {
  SocketAddress address;
  if (const char* fault = address.SetHost(host)) {
    return InvalidAddress(text, fault);
  }
  address.port_ = port;
  return address;
}

}  // namespace internal

absl::StatusOr<SocketAddress> SocketAddress::Parse(
    std::string_view host_and_port) {
  if (host_and_port.size() > kMaxText) {
    return InvalidAddress(host_and_port, kTooLong);
  }
  const absl::StatusOr<HostAndPort> parts = HostAndPort::Split(host_and_port);
  return parts.ok() ? parts->ToAddress() : parts.status();
}

absl::StatusOr<SocketAddress> SocketAddress::Parse(std::string_view host,
                                                   int port) {
  if (host.size() > kMaxText) return InvalidAddress(host, kTooLong);
  const absl::StatusOr<HostAndPort> parts = HostAndPort::Of(host, port);
  return parts.ok() ? parts->ToAddress() : parts.status();
}

const char* SocketAddress::SetHost(std::string_view host) {
  if (absl::EqualsIgnoreCase(host, "localhost")) host = "127.0.0.1";
  if (::inet_pton(AF_INET, std::string(host).c_str(), bytes_.data()) == 1) {
    return nullptr;
  }
  if (IsBracketed(host)) host = host.substr(1, host.size() - 2);
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(host, absl::MaxSplits('%', 1));
  if (::inet_pton(AF_INET6, parts.first.c_str(), bytes_.data()) != 1) {
    return "the host must be an IPv4 or IPv6 address, or localhost";
  }
  is_ipv6_ = true;
  if (!absl::StrContains(host, '%') || ParseNumber(parts.second, scope_)) {
    return nullptr;
  }
  scope_ = ::if_nametoindex(parts.second.c_str());
  return scope_ == 0 ? "no interface has the name after the %" : nullptr;
}

void SocketAddress::Unmap() {
  if (!std::equal(kMapped.begin(), kMapped.end(), bytes_.begin())) return;
  bytes_ = {bytes_[12], bytes_[13], bytes_[14], bytes_[15]};
  scope_ = 0;
  is_ipv6_ = false;
}

SocketAddress SocketAddress::FromRaw(const RawAddress& raw) {
  SocketAddress address;
  address.is_ipv6_ = raw.storage.ss_family == AF_INET6;
  if (address.is_ipv6_) {
    sockaddr_in6 v6{};
    std::memcpy(&v6, &raw.storage, sizeof(v6));
    std::memcpy(address.bytes_.data(), &v6.sin6_addr, sizeof(v6.sin6_addr));
    address.scope_ = v6.sin6_scope_id;
    address.port_ = ntohs(v6.sin6_port);
    address.Unmap();
  } else {
    sockaddr_in v4{};
    std::memcpy(&v4, &raw.storage, sizeof(v4));
    std::memcpy(address.bytes_.data(), &v4.sin_addr, sizeof(v4.sin_addr));
    address.port_ = ntohs(v4.sin_port);
  }
  return address;
}

RawAddress SocketAddress::ToRaw() const {
  if (is_ipv6_) {
    sockaddr_in6 v6{};
    v6.sin6_family = AF_INET6;
    v6.sin6_port = htons(port_);
    v6.sin6_scope_id = scope_;
    std::memcpy(&v6.sin6_addr, bytes_.data(), sizeof(v6.sin6_addr));
    return Wrap(v6);
  }
  sockaddr_in v4{};
  v4.sin_family = AF_INET;
  v4.sin_port = htons(port_);
  std::memcpy(&v4.sin_addr, bytes_.data(), sizeof(v4.sin_addr));
  return Wrap(v4);
}

RawAddress SocketAddress::ToRawIpv6() const {
  if (is_ipv6_) return ToRaw();
  SocketAddress mapped = *this;
  mapped.is_ipv6_ = true;
  std::copy_n(bytes_.begin(), 4,
              std::ranges::copy(kMapped, mapped.bytes_.begin()).out);
  return mapped.ToRaw();
}

std::string SocketAddress::host() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  ::inet_ntop(is_ipv6_ ? AF_INET6 : AF_INET, bytes_.data(), text.data(),
              text.size());
  return scope_ == 0 ? text.data() : absl::StrCat(text.data(), "%", scope_);
}

std::string SocketAddress::ToString() const {
  return is_ipv6_ ? absl::StrCat("[", host(), "]:", port_)
                  : absl::StrCat(host(), ":", port_);
}

}  // namespace pollen
