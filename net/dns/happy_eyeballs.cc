#include "pollen/net/dns/happy_eyeballs.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/future/internal/future_set.h"
#include "pollen/net/dns/internal/reword.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/sleep.h"

namespace pollen::internal {
namespace {

constexpr absl::Duration kAttemptDelay = absl::Milliseconds(250);

struct Attempt {
  SocketAddress address;
  absl::Status status;
};

Async<bool> Run(Attempter attempter, Attempt& attempt) {
  attempt.status = co_await attempter(attempt.address);
  co_return attempt.status.ok();
}

// Higher for an attempt that got further, or failed for a rarer reason.
int Weight(const Attempt& attempt) {
  switch (ErrnoOf(attempt.status)) {
    case EAFNOSUPPORT:  // This machine cannot use the family.
    case EADDRNOTAVAIL:
    case ENETUNREACH:
      return 0;
    case EHOSTUNREACH:
    case ETIMEDOUT:
      return 1;
    case ECONNREFUSED:
      return 2;
    default:
      return absl::IsDeadlineExceeded(attempt.status) ? 1 : 3;
  }
}

// "<address>: <cause>", whether or not the error names the address itself.
std::string Describe(const Attempt& attempt) {
  const std::string label = absl::StrCat(attempt.address, ": ");
  std::string_view cause = attempt.status.message();
  const std::string own = absl::StrCat("connect to ", label);
  if (cause.starts_with(own)) cause.remove_prefix(own.size());
  return absl::StrCat(label, cause);
}

// Everything that moves during a race. It lives in a coroutine's frame.
class Race {
 public:
  Race(const Resolver& resolver, const HostName& host, Attempter attempter)
      : host_(host),
        attempter_(attempter),
        lookup_(LookUp(resolver, host, found_)),
        ipv6_is_next_(!host.is_localhost()) {}

  Poll<absl::Status> poll(Context& cx) {
    while (true) {
      const bool won = running_.Advance(cx, [this](size_t /*index*/, bool ok) {
        pause_.reset();
        return ok;
      });
      if (won) return Ready(absl::OkStatus());

      if (lookup_.has_value()) {
        if (Poll<absl::Status> end = lookup_->poll(cx); end.is_ready()) {
          lookup_.reset();
          if (!(*end).ok()) return end;
        }
      }

      if (ipv4_tried_ == found_.ipv4.size() && !HasIpv6Left()) {
        if (lookup_.has_value() || running_.size() > 0) return Pending();
        return Ready(Failure());
      }
      if (!IsTimeToStart(cx)) return Pending();
      running_.Add(Run(attempter_, NextAttempt()));
      pause_.emplace(Now() + kAttemptDelay);
    }
  }

  void withdraw() {
    if (lookup_.has_value()) lookup_->withdraw();
    running_.WithdrawAll();
  }

 private:
  bool HasIpv6Left() const { return ipv6_tried_ < found_.ipv6.size(); }

  bool IsTimeToStart(Context& cx) {
    if (attempts_.empty()) {
      if (!lookup_.has_value() || !found_.awaits_ipv6) return true;
      if (!pause_.has_value()) pause_.emplace(kResolutionDelay);
    }
    return !pause_.has_value() || pause_->poll(cx).is_ready();
  }

  Attempt& NextAttempt() {
    const bool ipv6 =
        HasIpv6Left() && (ipv6_is_next_ || ipv4_tried_ == found_.ipv4.size());
    ipv6_is_next_ = !ipv6;
    Attempt& attempt = attempts_.emplace_back();
    attempt.address =
        ipv6 ? found_.ipv6[ipv6_tried_++] : found_.ipv4[ipv4_tried_++];
    return attempt;
  }

  absl::Status Failure() const {
    std::string message =
        absl::StrCat("connect to ", host_.name, ":", host_.port);
    std::string_view separator = ": ";
    for (const Attempt& attempt : attempts_) {
      absl::StrAppend(&message, std::exchange(separator, "; "),
                      Describe(attempt));
    }
    if (!found_.gap.ok()) {
      absl::StrAppend(&message, "; IPv", found_.ipv4.empty() ? 4 : 6,
                      " lookup: ", found_.gap.message());
    }
    return Reword(std::ranges::max_element(attempts_, {}, Weight)->status,
                  message);
  }

  const HostName& host_;
  const Attempter attempter_;
  Findings found_;
  std::optional<Async<absl::Status>> lookup_;  // Fills found_.
  std::deque<Attempt> attempts_;               // It never moves them.
  FutureSet<Async<bool>> running_;             // Fills attempts_.
  std::optional<SleepFuture> pause_;           // Before the next attempt.
  size_t ipv4_tried_ = 0;
  size_t ipv6_tried_ = 0;
  bool ipv6_is_next_;
};

// A Race cannot move, as its lookup points into it. This can.
struct RaceFuture {
  using Output = absl::Status;

  Poll<Output> poll(Context& cx) const { return race->poll(cx); }
  void withdraw() const { race->withdraw(); }

  Race* race;
};

}  // namespace

Async<absl::Status> RaceAddresses(Resolver resolver, HostName host,
                                  Attempter attempt) {
  Race race(resolver, host, attempt);
  co_return co_await RaceFuture{&race};
}

}  // namespace pollen::internal
