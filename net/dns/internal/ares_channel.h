// AresChannel: a c-ares channel, driven by the reactor of whoever polls it.
//
// Each serves one name. c-ares can cancel only a whole channel, and after a few
// quick answers it cuts a channel's timeout to as little as 250 ms, which a
// name that the server has not cached may need several times over.
//
// Threads: one at a time. Lifetime: it must outlive its futures. Dropping it
// closes its sockets, and nothing more is sent.

#ifndef POLLEN_NET_DNS_INTERNAL_ARES_CHANNEL_H_
#define POLLEN_NET_DNS_INTERNAL_ARES_CHANNEL_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "pollen/future/future.h"
#include "pollen/future/poll_fn.h"
#include "pollen/net/socket_address.h"
#include "pollen/reactors/instant.h"
#include "pollen/reactors/sleep.h"
#include "pollen/reactors/wait_fd.h"

struct ares_addrinfo;     // NOLINT(readability-identifier-naming)
struct ares_channeldata;  // NOLINT(readability-identifier-naming)

namespace pollen::internal {

// An empty or zero field leaves the choice to the system.
struct AresSettings {
  std::vector<SocketAddress> servers;
  std::string resolv_conf;
  int timeout_ms = 0;
  int tries = 0;
};

class AresChannel {
 public:
  enum class Verdict : uint8_t {
    kPending,
    kFound,
    kNoName,
    kNoAddress,  // The name exists.
    kDeclined,   // A server refused, or reported a failure.
    kFailed,
  };

  struct Answer {
    Verdict verdict = Verdict::kPending;
    absl::Status error;  // It names no host.
    std::vector<SocketAddress> addresses;
  };

  AresChannel() = default;
  AresChannel(const AresChannel&) = delete;
  AresChannel& operator=(const AresChannel&) = delete;
  ~AresChannel();

  // Reads the system's configuration. It comes before any other call.
  absl::Status Open(const AresSettings& settings);

  // Fills `answer` in, now or during a Step. It must last until then, or until
  // the channel is dropped.
  void Ask(const std::string& name, uint16_t port, int family, Answer& answer);

  // A future of a Status. It waits for a socket, a retry or `limit`, and lets
  // c-ares act on it.
  Future auto Step(Instant limit) {
    return PollFn([this, limit](Context& cx) { return PollStep(cx, limit); });
  }

 private:
  struct Watch {
    Interest interest = Interest::kRead;
    std::optional<WaitFdFuture> wait;
  };

  static void OnSocket(void* self, int fd, int readable, int writable);
  static void OnAnswer(void* answer, int code, int timeouts,
                       ares_addrinfo* result);

  Poll<absl::Status> PollStep(Context& cx, Instant limit);

  ares_channeldata* channel_ = nullptr;
  std::map<int, Watch> sockets_;
  std::optional<SleepFuture> timer_;
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_DNS_INTERNAL_ARES_CHANNEL_H_
