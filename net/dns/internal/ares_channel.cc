#include "pollen/net/dns/internal/ares_channel.h"

#include <ares.h>
#include <sys/socket.h>
#include <sys/time.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/source.h"

namespace pollen::internal {
namespace {

using Verdict = AresChannel::Verdict;

// c-ares doubles the timeout for each round of tries, up to this by default.
constexpr int kLongestTryMs = 5000;

absl::Status Unreachable() {
  // c-ares says the same when it could not even make a socket.
  const Descriptor probe(::socket(AF_UNIX, SOCK_DGRAM, 0));
  if (!probe) return ErrnoStatus(errno, "open a socket");
  return absl::UnavailableError("no DNS server can be reached");
}

absl::Status StatusOf(int code) {
  switch (code) {
    case ARES_SUCCESS:
      return absl::OkStatus();
    case ARES_ENOTFOUND:
      return absl::NotFoundError("no such name");
    case ARES_ENODATA:
      return absl::NotFoundError("the name has no address");
    case ARES_ETIMEOUT:
      return absl::DeadlineExceededError("no DNS server answered in time");
    case ARES_ECONNREFUSED:
      return Unreachable();
    case ARES_ESERVFAIL:
      return absl::UnavailableError("the DNS server reported a failure");
    case ARES_EREFUSED:
      return absl::PermissionDeniedError("the DNS server refused the query");
    case ARES_ENOMEM:
      return absl::ResourceExhaustedError(ares_strerror(code));
    default:
      return absl::UnknownError(ares_strerror(code));
  }
}

Verdict VerdictOf(int code) {
  switch (code) {
    case ARES_SUCCESS:
      return Verdict::kFound;
    case ARES_ENOTFOUND:
      return Verdict::kNoName;
    case ARES_ENODATA:
      return Verdict::kNoAddress;
    case ARES_ESERVFAIL:
    case ARES_EREFUSED:
      return Verdict::kDeclined;
    default:
      return Verdict::kFailed;
  }
}

// c-ares wants the scope last: "[fe80::1]:53%2".
void AppendServer(std::string* out, const SocketAddress& server) {
  const std::pair<std::string, std::string> host =
      absl::StrSplit(server.host(), '%');
  absl::StrAppend(out, host.second.empty()
                           ? server.ToString()
                           : absl::StrCat("[", host.first, "]:", server.port(),
                                          "%", host.second));
}

}  // namespace

AresChannel::~AresChannel() { ares_destroy(channel_); }

absl::Status AresChannel::Open(const AresSettings& settings) {
  std::string lookups = "b";  // DNS alone.
  std::string path = settings.resolv_conf;
  ares_options options{};
  // The default, which c-ares would otherwise write over "options use-vc".
  options.flags = ARES_FLAG_EDNS;
  options.lookups = lookups.data();
  options.sock_state_cb = OnSocket;
  options.sock_state_cb_data = this;
  if (!path.empty()) options.resolvconf_path = path.data();
  options.timeout = settings.timeout_ms;
  options.maxtimeout = std::max(settings.timeout_ms, kLongestTryMs);
  options.tries = settings.tries;
  options.qcache_max_ttl = 0;
  int code = ares_init_options(
      &channel_, &options,
      ARES_OPT_FLAGS | ARES_OPT_LOOKUPS | ARES_OPT_SOCK_STATE_CB |
          ARES_OPT_RESOLVCONF | ARES_OPT_TIMEOUTMS | ARES_OPT_MAXTIMEOUTMS |
          ARES_OPT_TRIES | ARES_OPT_QUERY_CACHE);
  if (code == ARES_SUCCESS && !settings.servers.empty()) {
    code = ares_set_servers_ports_csv(
        channel_, absl::StrJoin(settings.servers, ",", AppendServer).c_str());
  }
  return StatusOf(code);
}

void AresChannel::Ask(const std::string& name, uint16_t port, int family,
                      Answer& answer) {
  ares_addrinfo_hints hints{};
  hints.ai_family = family;
  // Sorting opens a socket for each address, and undoes a server's rotation.
  hints.ai_flags = ARES_AI_NOSORT | ARES_AI_NUMERICSERV;
  ares_getaddrinfo(channel_, name.c_str(), absl::StrCat(port).c_str(), &hints,
                   OnAnswer, &answer);
}

// c-ares calls this before it closes a socket, so no wait outlives its number.
void AresChannel::OnSocket(void* self, int fd, int readable, int writable) {
  std::map<int, Watch>& sockets = static_cast<AresChannel*>(self)->sockets_;
  sockets.erase(fd);
  if (writable != 0) {
    sockets[fd].interest =
        readable != 0 ? Interest::kReadWrite : Interest::kWrite;
  } else if (readable != 0) {
    sockets[fd].interest = Interest::kRead;
  }
}

void AresChannel::OnAnswer(void* answer, int code, int /*timeouts*/,
                           ares_addrinfo* result) {
  if (code == ARES_EDESTRUCTION) return;
  Answer& out = *static_cast<Answer*>(answer);
  for (const ares_addrinfo_node* node = result ? result->nodes : nullptr;
       node != nullptr; node = node->ai_next) {
    RawAddress raw;
    raw.size = node->ai_addrlen;
    std::memcpy(&raw.storage, node->ai_addr, raw.size);
    out.addresses.push_back(SocketAddress::FromRaw(raw));
  }
  ares_freeaddrinfo(result);
  if (code == ARES_SUCCESS && out.addresses.empty()) code = ARES_ENODATA;
  out.verdict = VerdictOf(code);
  out.error = StatusOf(code);
}

Poll<absl::Status> AresChannel::PollStep(Context& cx, Instant limit) {
  std::vector<ares_fd_events_t> events;
  for (auto& [fd, watch] : sockets_) {
    if (!watch.wait.has_value()) watch.wait.emplace(fd, watch.interest);
    const Poll<WaitFdFuture::Output> poll = watch.wait->poll(cx);
    if (poll.is_pending()) continue;
    watch.wait.reset();
    const WaitFdFuture::Output& ready = *poll;
    if (!ready.ok()) return Ready(ready.status());
    ares_fd_events_t& event = events.emplace_back();
    event.fd = fd;
    if (ready->readable) event.events |= ARES_FD_EVENT_READ;
    if (ready->writable) event.events |= ARES_FD_EVENT_WRITE;
  }
  if (events.empty()) {
    if (!timer_.has_value()) {
      timeval left{};
      if (ares_timeout(channel_, nullptr, &left) != nullptr) {
        limit = std::min(limit, Now() + absl::DurationFromTimeval(left));
      }
      timer_.emplace(limit);
    }
    if (timer_->poll(cx).is_pending()) return Pending();
  }
  timer_.reset();
  return Ready(StatusOf(ares_process_fds(channel_, events.data(), events.size(),
                                         ARES_PROCESS_FLAG_NONE)));
}

}  // namespace pollen::internal
