// Reads the text that a resolver is given. Plain functions, for any thread.

#ifndef POLLEN_NET_DNS_INTERNAL_NAMES_H_
#define POLLEN_NET_DNS_INTERNAL_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>

#include "absl/status/statusor.h"
#include "pollen/net/socket_address.h"

namespace pollen::internal {

struct HostName {
  bool is_localhost() const;

  std::string name;       // As it was spelt, less any final dot.
  bool absolute = false;  // It had one.
  uint16_t port = 0;
};

using Host = std::variant<SocketAddress, HostName>;

absl::StatusOr<Host> ParseHost(std::string_view host_and_port);
absl::StatusOr<Host> ParseHost(std::string_view host, int port);

// What is wrong with a name that has no final dot, or null.
const char* FaultOfName(std::string_view name);

}  // namespace pollen::internal

#endif  // POLLEN_NET_DNS_INTERNAL_NAMES_H_
