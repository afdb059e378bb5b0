#include "pollen/net/dns/resolver.h"

#include <sys/socket.h>

#include <algorithm>
#include <climits>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/dns/internal/ares_channel.h"
#include "pollen/net/dns/internal/lookup_limit.h"
#include "pollen/net/dns/internal/reword.h"
#include "pollen/net/dns/internal/system_files.h"
#include "pollen/reactors/driver.h"
#include "pollen/reactors/instant.h"

namespace pollen {
namespace {

using internal::AresChannel;
using internal::AresSettings;
using internal::Findings;
using internal::HostName;
using Answer = AresChannel::Answer;
using Verdict = AresChannel::Verdict;

constexpr int kDnsPort = 53;

absl::Status BadOption(std::string_view reason) {
  return absl::InvalidArgumentError(
      absl::StrCat("create a resolver: ", reason));
}

absl::StatusOr<SocketAddress> ParseServer(std::string_view text) {
  absl::StatusOr<SocketAddress> server = SocketAddress::Parse(text, kDnsPort);
  if (!server.ok()) server = SocketAddress::Parse(text);
  if (server.ok() && server->port() != 0) return server;
  return BadOption(absl::StrCat("the server \"", absl::CHexEscape(text),
                                "\" is not an IP address, with or without a "
                                "port from 1 to 65535"));
}

// A lookup would pass over a missing file in silence.
absl::Status CheckReadable(const std::string& path) {
  if (path.empty()) return absl::OkStatus();
  if (absl::StrContains(path, '\0')) return BadOption("a path holds a NUL");
  const absl::Status status = internal::ReadSystemFile(path).status();
  return internal::Reword(
      status, absl::StrCat("create a resolver: ", status.message()));
}

absl::StatusOr<AresSettings> SettingsOf(const ResolverOptions& options) {
  AresSettings settings;
  for (const std::string& server : options.servers) {
    POLLEN_ASSIGN_OR_RETURN(settings.servers.emplace_back(),
                            ParseServer(server));
  }
  POLLEN_RETURN_IF_ERROR(CheckReadable(options.hosts_file));
  POLLEN_RETURN_IF_ERROR(CheckReadable(options.resolv_conf));
  settings.resolv_conf = options.resolv_conf;
  if (options.timeout.has_value()) {
    if (*options.timeout <= absl::ZeroDuration()) {
      return BadOption("timeout must be positive");
    }
    settings.timeout_ms = static_cast<int>(std::clamp<int64_t>(
        absl::ToInt64Milliseconds(*options.timeout), 1, INT_MAX));
  }
  if (options.tries.value_or(1) < 1) return BadOption("tries must be positive");
  settings.tries = options.tries.value_or(0);
  return settings;
}

std::string PathOr(const std::string& path, const char* standard) {
  return path.empty() ? standard : path;
}

void FindLoopback(uint16_t port, Findings& found) {
  found.ipv4.push_back(*SocketAddress::Parse("127.0.0.1", port));
  found.ipv6.push_back(*SocketAddress::Parse("::1", port));
}

bool IsNegative(const Answer& answer) {
  return answer.verdict == Verdict::kNoName ||
         answer.verdict == Verdict::kNoAddress;
}

// Asks for both families of one name, and reports each as it comes. Gives the
// answer that speaks for the two.
Async<Answer> AskBoth(const AresSettings& settings, std::string name,
                      uint16_t port, Findings& found) {
  Answer ipv4;
  Answer ipv6;
  AresChannel channel;
  absl::Status status = channel.Open(settings);
  if (status.ok()) {
    channel.Ask(name, port, AF_INET6, ipv6);
    channel.Ask(name, port, AF_INET, ipv4);
  }
  Instant limit = Instant::Max();
  while (status.ok()) {
    if (found.ipv4.empty()) found.ipv4.swap(ipv4.addresses);
    if (found.ipv6.empty()) found.ipv6.swap(ipv6.addresses);
    found.awaits_ipv6 = ipv6.verdict == Verdict::kPending;
    if (!found.awaits_ipv6 && ipv4.verdict != Verdict::kPending) break;
    // "No such name" holds for both families, so a server that ignores AAAA
    // need not stall the search. Some servers wrongly say it of AAAA alone.
    if (ipv4.verdict == Verdict::kNoName) {
      const Instant now = Now();
      if (now >= limit) break;
      limit = std::min(limit, now + internal::kResolutionDelay);
    }
    status = co_await channel.Step(limit);
  }

  if (!status.ok()) {
    for (Answer* answer : {&ipv4, &ipv6}) {
      if (answer->verdict != Verdict::kPending) continue;
      answer->verdict = Verdict::kFailed;
      answer->error = status;
    }
  }
  if (ipv4.verdict == Verdict::kFound || ipv6.verdict == Verdict::kFound) {
    const Answer& other = ipv4.verdict == Verdict::kFound ? ipv6 : ipv4;
    if (!IsNegative(other)) found.gap = other.error;
    co_return &other == &ipv4 ? ipv6 : ipv4;
  }
  co_return ipv4.verdict == Verdict::kNoAddress && !IsNegative(ipv6) ? ipv6
                                                                     : ipv4;
}

Async<absl::StatusOr<std::vector<SocketAddress>>> ResolveHost(
    Resolver resolver, absl::StatusOr<internal::Host> host) {
  if (!host.ok()) co_return host.status();
  if (const auto* literal = std::get_if<SocketAddress>(&*host)) {
    co_return std::vector<SocketAddress>(1, *literal);
  }
  Findings found;
  POLLEN_CO_RETURN_IF_ERROR(co_await internal::LookUp(
      resolver, std::get<HostName>(*std::move(host)), found));
  found.ipv4.insert(found.ipv4.end(), found.ipv6.begin(), found.ipv6.end());
  co_return std::move(found.ipv4);
}

}  // namespace

class Resolver::State {
 public:
  State(AresSettings settings, ResolverOptions options)
      : settings_(std::move(settings)),
        search_domains_(std::move(options.search_domains)),
        resolv_conf_(PathOr(options.resolv_conf, "/etc/resolv.conf")),
        hosts_(PathOr(options.hosts_file, "/etc/hosts")),
        in_flight_(options.max_in_flight) {}

  Async<absl::Status> Find(const HostName& host, Findings& found) {
    POLLEN_CO_ASSIGN_OR_RETURN(const std::vector<SocketAddress> listed,
                               hosts_.Find(host));
    for (const SocketAddress& address : listed) {
      (address.is_ipv6() ? found.ipv6 : found.ipv4).push_back(address);
    }
    if (!listed.empty()) co_return absl::OkStatus();
    if (absl::EndsWithIgnoreCase(host.name, ".localhost")) {  // RFC 6761.
      FindLoopback(host.port, found);
      co_return absl::OkStatus();
    }
    co_return co_await in_flight_.Run(Search(host, found));
  }

 private:
  Async<absl::Status> Search(const HostName& host, Findings& found) {
    POLLEN_CO_ASSIGN_OR_RETURN(
        const std::vector<std::string> names,
        internal::SearchList(host, resolv_conf_, search_domains_));
    absl::Status error;
    for (const std::string& name : names) {
      const Answer answer = co_await AskBoth(settings_, name, host.port, found);
      // To go on after a failure could find another host of the same name. But
      // systemd-resolved declines every name of one label.
      const bool excused = answer.verdict == Verdict::kDeclined &&
                           name.find('.') == name.size() - 1;
      if (!IsNegative(answer) && !excused) co_return answer.error;
      if (error.ok() || answer.verdict == Verdict::kNoAddress) {
        error = answer.error;
      }
    }
    co_return error;
  }

  const AresSettings settings_;
  const std::optional<std::vector<std::string>> search_domains_;
  const std::string resolv_conf_;
  internal::HostsFile hosts_;
  internal::LookupLimit in_flight_;
};

absl::StatusOr<Resolver> Resolver::Create(ResolverOptions options) {
  POLLEN_ASSIGN_OR_RETURN(AresSettings settings, SettingsOf(options));
  if (options.max_in_flight < 1) {
    return BadOption("max_in_flight must be positive");
  }
  for (const std::string& domain :
       options.search_domains.value_or(std::vector<std::string>())) {
    if (const char* fault =
            internal::FaultOfName(absl::StripSuffix(domain, "."))) {
      return BadOption(absl::StrCat("the search domain \"",
                                    absl::CHexEscape(domain), "\": ", fault));
    }
  }
  Resolver resolver;
  resolver.state_ =
      std::make_shared<State>(std::move(settings), std::move(options));
  return resolver;
}

Resolver::State& Resolver::state() const {
  if (state_ != nullptr) return *state_;
  // Never destroyed, since a lookup may still be pending at exit.
  static State& system = *new State(AresSettings(), ResolverOptions());
  return system;
}

Async<absl::StatusOr<std::vector<SocketAddress>>> Resolver::Resolve(
    std::string_view host_and_port) const {
  return ResolveHost(*this, internal::ParseHost(host_and_port));
}

Async<absl::StatusOr<std::vector<SocketAddress>>> Resolver::Resolve(
    std::string_view host, int port) const {
  return ResolveHost(*this, internal::ParseHost(host, port));
}

Async<absl::Status> internal::LookUp(Resolver resolver, HostName host,
                                     Findings& found) {
  if (host.is_localhost()) {
    FindLoopback(host.port, found);
    co_return absl::OkStatus();
  }
  const absl::Status status = co_await resolver.state().Find(host, found);
  if (status.ok()) co_return status;
  co_return Reword(status,
                   absl::StrCat("resolve ", host.name, ": ", status.message()));
}

}  // namespace pollen
