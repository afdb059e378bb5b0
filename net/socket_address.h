// SocketAddress: an IPv4 or IPv6 address and a port. A plain value.

#ifndef POLLEN_NET_SOCKET_ADDRESS_H_
#define POLLEN_NET_SOCKET_ADDRESS_H_

#include <array>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/reactors/source.h"

namespace pollen {

class SocketAddress;

namespace internal {

// The first step in reading an address or a name. It views the caller's text,
// whose length the caller limits.
struct HostAndPort {
  static absl::StatusOr<HostAndPort> Split(std::string_view text);
  static absl::StatusOr<HostAndPort> Of(std::string_view host, int port);

  absl::StatusOr<SocketAddress> ToAddress() const;

  std::string_view text;  // What an error quotes.
  std::string_view host;  // Not empty, and without a NUL.
  uint16_t port = 0;
};

absl::Status InvalidAddress(std::string_view text, std::string_view reason);

}  // namespace internal

class SocketAddress {
 public:
  // 0.0.0.0:0.
  SocketAddress() = default;

  // Reads "127.0.0.1:80", "[::1]:80", "[fe80::1%eth0]:80" or "localhost:80",
  // which means 127.0.0.1. Surrounding white space is ignored. It looks no name
  // up, and refuses text of over 255 bytes.
  static absl::StatusOr<SocketAddress> Parse(std::string_view host_and_port);

  // The same with the port apart. IPv6 then needs no brackets.
  static absl::StatusOr<SocketAddress> Parse(std::string_view host, int port);

  // Requires AF_INET or AF_INET6. It turns ::ffff:a.b.c.d into IPv4, so a peer
  // looks the same to a dual-stack socket as to any other.
  static SocketAddress FromRaw(const RawAddress& raw);
  RawAddress ToRaw() const;

  // What an IPv6 socket takes: IPv4 becomes ::ffff:a.b.c.d.
  RawAddress ToRawIpv6() const;

  bool is_ipv6() const { return is_ipv6_; }
  uint16_t port() const { return port_; }

  // Without brackets.
  std::string host() const;

  // In a form that Parse reads.
  std::string ToString() const;

  friend bool operator==(const SocketAddress&, const SocketAddress&) = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const SocketAddress& address) {
    return Hash::combine(std::move(hash), address.bytes_, address.scope_,
                         address.port_, address.is_ipv6_);
  }
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const SocketAddress& address) {
    sink.Append(address.ToString());
  }
  friend std::ostream& operator<<(std::ostream& out,
                                  const SocketAddress& address) {
    return out << address.ToString();
  }

 private:
  friend struct internal::HostAndPort;

  // Returns what is wrong with `host`, or null.
  const char* SetHost(std::string_view host);
  void Unmap();

  std::array<uint8_t, 16> bytes_{};  // In network order.
  uint32_t scope_ = 0;
  uint16_t port_ = 0;
  bool is_ipv6_ = false;
};

}  // namespace pollen

#endif  // POLLEN_NET_SOCKET_ADDRESS_H_
