// Resolver: turns a host's name into addresses, with c-ares.
//
//   POLLEN_CO_ASSIGN_OR_RETURN(std::vector<SocketAddress> addresses,
//                              co_await Resolve("example.com:443"));
//
// An address such as "127.0.0.1:80" or "[::1]:80" stands for itself, and
// "localhost" for 127.0.0.1 and ::1. Any other name is sought in the hosts file
// and then, unless it ends in ".localhost", in DNS. Letter case and surrounding
// white space are ignored. A final dot turns the search domains off.
//
// A change to either file counts from the next lookup, whose thread reads it.
// Answers are not cached. Other name services, such as mDNS, are not asked.
//
//   kInvalidArgument   The text is neither an address nor a name.
//   kNotFound          There is no such name, or it has no address.
//   kDeadlineExceeded  No server answered in time.
//   kUnavailable       No server can be reached, or one reported a failure.
//   kPermissionDenied  The server refused the query.
//
// Threads: any thread or runtime may use it, several at once. It has no thread
// of its own, and between lookups no socket or timer.
// Lifetime: copies are cheap and share their state. A future owns its text and
// may outlive the Resolver.
// If a lookup is dropped: its sockets close and it sends nothing more. Other
// lookups go on.

#ifndef POLLEN_NET_DNS_RESOLVER_H_
#define POLLEN_NET_DNS_RESOLVER_H_

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/future/async.h"
#include "pollen/net/dns/internal/names.h"
#include "pollen/net/socket_address.h"  // IWYU pragma: export

namespace pollen {

// What is left empty comes from the system.
struct ResolverOptions {
  // Addresses, in order of preference: "10.0.0.2", "[::1]:5353".
  std::vector<std::string> servers = {};

  // Paths, in place of /etc/hosts and /etc/resolv.conf.
  std::string hosts_file = {};
  std::string resolv_conf = {};

  // For names without a final dot. An empty vector turns searching off.
  std::optional<std::vector<std::string>> search_domains = {};

  // How long to wait for a server's first answer, which c-ares raises to at
  // least 250 ms, and how often to ask each server. Later tries wait longer.
  // Unless resolv.conf says otherwise, they are 2 s and 3.
  std::optional<absl::Duration> timeout = {};
  std::optional<int> tries = {};

  // How many lookups of one runtime may be asking servers at once. The rest
  // wait in line, so a burst neither fills the descriptor table nor floods a
  // server.
  int max_in_flight = 100;
};

class Resolver;

namespace internal {

// How long one family's answer waits for the other's (RFC 8305).
inline constexpr absl::Duration kResolutionDelay = absl::Milliseconds(50);

// What a lookup has learnt so far. Each list is filled at most once.
struct Findings {
  std::vector<SocketAddress> ipv4;
  std::vector<SocketAddress> ipv6;
  bool awaits_ipv6 = true;
  absl::Status gap;  // Why one family may be missing.
};

// OK if it has found an address.
Async<absl::Status> LookUp(Resolver resolver, HostName host, Findings& found);

}  // namespace internal

class Resolver {
 public:
  // With the system's configuration. It costs nothing to make, and all such
  // resolvers are copies of one.
  Resolver() = default;

  // Gives an error if an option is invalid or a file cannot be read.
  static absl::StatusOr<Resolver> Create(ResolverOptions options);

  // There is no move, which would leave the system's resolver behind.
  Resolver(const Resolver&) = default;
  Resolver& operator=(const Resolver&) = default;

  // Gives at least one address: IPv4 and then IPv6, each in the server's order.
  // It waits for both families, and succeeds if either has an address.
  Async<absl::StatusOr<std::vector<SocketAddress>>> Resolve(
      std::string_view host_and_port) const;

  // The same with the port apart. IPv6 then needs no brackets.
  Async<absl::StatusOr<std::vector<SocketAddress>>> Resolve(
      std::string_view host, int port) const;

 private:
  class State;

  friend Async<absl::Status> internal::LookUp(Resolver resolver,
                                              internal::HostName host,
                                              internal::Findings& found);

  State& state() const;

  std::shared_ptr<State> state_;  // Null for the system's.
};

// The same with the system's configuration.
inline Async<absl::StatusOr<std::vector<SocketAddress>>> Resolve(
    std::string_view host_and_port) {
  return Resolver().Resolve(host_and_port);
}
inline Async<absl::StatusOr<std::vector<SocketAddress>>> Resolve(
    std::string_view host, int port) {
  return Resolver().Resolve(host, port);
}

}  // namespace pollen

#endif  // POLLEN_NET_DNS_RESOLVER_H_
