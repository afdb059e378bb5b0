#include "pollen/net/dns/internal/names.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/socket_address.h"

namespace pollen::internal {
namespace {

constexpr size_t kMaxText = 1024;  // With the port and any white space.
constexpr size_t kMaxName = 253;
constexpr size_t kMaxLabel = 63;
constexpr const char* kTooLong = "a name may have at most 253 bytes";

// No top-level domain is a number, so this is an address or a mistake.
bool EndsInNumber(std::string_view name) {
  const std::string_view label = name.substr(name.rfind('.') + 1);
  return !label.empty() && std::ranges::all_of(label, absl::ascii_isdigit);
}

absl::StatusOr<Host> Classify(const HostAndPort& parts) {
  std::string_view name = parts.host;
  if (name.starts_with('[') || absl::StrContains(name, ':')) {
    return parts.ToAddress();
  }
  const bool absolute = absl::ConsumeSuffix(&name, ".");
  if (EndsInNumber(name)) {
    const absl::StatusOr<SocketAddress> address = parts.ToAddress();
    if (address.ok()) return *address;
    return InvalidAddress(
        parts.text,
        "an IPv4 address is four numbers from 0 to 255 with "
        "no leading zeros, and a name cannot end in a number");
  }
  if (const char* fault = FaultOfName(name)) {
    return InvalidAddress(parts.text, fault);
  }
  return HostName{
      .name = std::string(name), .absolute = absolute, .port = parts.port};
}

}  // namespace

bool HostName::is_localhost() const {
  return absl::EqualsIgnoreCase(name, "localhost");
}

absl::StatusOr<Host> ParseHost(std::string_view host_and_port) {
  if (host_and_port.size() > kMaxText) {
    return InvalidAddress(host_and_port, kTooLong);
  }
  POLLEN_ASSIGN_OR_RETURN(const HostAndPort parts,
                          HostAndPort::Split(host_and_port));
  return Classify(parts);
}

absl::StatusOr<Host> ParseHost(std::string_view host, int port) {
  if (host.size() > kMaxText) return InvalidAddress(host, kTooLong);
  POLLEN_ASSIGN_OR_RETURN(const HostAndPort parts, HostAndPort::Of(host, port));
  return Classify(parts);
}

const char* FaultOfName(std::string_view name) {
  if (name.size() > kMaxName) return kTooLong;
  for (const std::string_view label : absl::StrSplit(name, '.')) {
    if (label.empty() || label.size() > kMaxLabel) {
      return "each part of a name, between its dots, must have 1 to 63 bytes";
    }
    for (const char c : label) {
      if (!absl::ascii_isascii(c)) {
        return "write an international name in its ASCII form, with xn--";
      }
      if (!absl::ascii_isalnum(c) && c != '-' && c != '_') {
        return "a name may hold only letters, digits, '-', '_' and '.'";
      }
    }
  }
  return nullptr;
}

}  // namespace pollen::internal
