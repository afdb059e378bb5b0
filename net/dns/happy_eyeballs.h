// ConnectToFirst: connects to a host by name, racing its addresses as RFC 8305
// ("Happy Eyeballs") says, so that a dead address or family costs little.
//
//   absl::StatusOr<TcpStream> stream = co_await ConnectToFirst(
//       resolver, "db.example:5432",
//       [](SocketAddress address) { return TcpStream::Connect(address); });
//
// It starts once it has an IPv6 address, or has had an IPv4 address for 50 ms,
// or knows that no IPv6 address will come. Late answers join the race. The
// families take turns, IPv6 first, except that "localhost" starts with
// 127.0.0.1. The next attempt starts after 250 ms, or as soon as one fails. The
// first success wins, and the other attempts and the lookup are dropped before
// it is given. There is no time limit but that of the attempts: use Timeout.
//
// If every attempt fails, the error names the host, and each address with its
// cause. It has the code and errno of the most telling: a refusal, say, rather
// than an unreachable network. A failed lookup gives the error that Resolve
// would. An address in place of a name gives just what `connect` does.
//
// Threads: `connect` and its futures run in the task that polls the result.
// Lifetime: the future owns the text and `connect`, which outlives the futures
// that it returns. What `connect` refers to must outlive the future.
// If dropped: the lookup and every attempt are dropped.

#ifndef POLLEN_NET_DNS_HAPPY_EYEBALLS_H_
#define POLLEN_NET_DNS_HAPPY_EYEBALLS_H_

#include <concepts>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/fallible.h"
#include "pollen/net/dns/internal/names.h"
#include "pollen/net/dns/resolver.h"  // IWYU pragma: export
#include "pollen/net/socket_address.h"

namespace pollen {
namespace internal {

template <typename Fn>
using ConnectResult = OutputOf<std::invoke_result_t<Fn&, SocketAddress>>;

using Attempter = absl::FunctionRef<Async<absl::Status>(SocketAddress)>;

// OK as soon as one attempt is.
Async<absl::Status> RaceAddresses(Resolver resolver, HostName host,
                                  Attempter attempt);

template <typename Fn>
Async<absl::Status> AttemptInto(Fn& connect, SocketAddress address,
                                ConnectResult<Fn>& winner) {
  ConnectResult<Fn> result = co_await connect(address);
  if (!result.ok()) co_return result.status();
  winner.emplace(*std::move(result));
  co_return absl::OkStatus();
}

template <typename Fn>
Async<ConnectResult<Fn>> ConnectToHost(Resolver resolver,
                                       absl::StatusOr<Host> host, Fn connect) {
  if (!host.ok()) co_return host.status();
  if (const auto* literal = std::get_if<SocketAddress>(&*host)) {
    co_return co_await connect(SocketAddress(*literal));
  }
  ConnectResult<Fn> winner;
  const auto attempt = [&](SocketAddress address) {
    return AttemptInto(connect, address, winner);
  };
  const absl::Status status = co_await RaceAddresses(
      resolver, std::get<HostName>(*std::move(host)), attempt);
  if (!status.ok()) co_return status;
  co_return winner;
}

}  // namespace internal

// `connect(SocketAddress)` gives a future of a StatusOr, and so does this.
template <std::invocable<SocketAddress> Fn>
  requires internal::FallibleFuture<std::invoke_result_t<Fn&, SocketAddress>>
Async<internal::ConnectResult<Fn>> ConnectToFirst(
    const Resolver& resolver, std::string_view host_and_port, Fn connect) {
  return internal::ConnectToHost(resolver, internal::ParseHost(host_and_port),
                                 std::move(connect));
}

}  // namespace pollen

#endif  // POLLEN_NET_DNS_HAPPY_EYEBALLS_H_
