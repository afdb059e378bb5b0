// A closed-loop load generator for an echo server on 127.0.0.1. Each connection
// has one message in flight, and every byte that comes back is checked.
//
// It runs on the calling thread. After an error it can only be destroyed.

#ifndef POLLEN_BENCH_ECHO_CLIENT_H_
#define POLLEN_BENCH_ECHO_CLIENT_H_

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::bench {

// A payload in which a lost, repeated or moved byte shows.
std::string RandomBytes(size_t size);

struct EchoOptions {
  uint16_t port = 0;
  size_t message_bytes = 64;
  // Never sleep, so that the server does not pay for waking the client. For a
  // client with a core of its own.
  bool spin = false;
  // A server that takes this long over a connection or its last reply has
  // failed.
  absl::Duration patience = absl::Seconds(10);
};

struct EchoResult {
  int64_t requests = 0;
  double requests_per_second = 0;
  absl::Duration p50;
  absl::Duration p99;
  absl::Duration server_cpu_per_request;  // Zero if the server is not known.
};

class EchoClient {
 public:
  explicit EchoClient(const EchoOptions& options);

  // Opens more connections, one at a time, and echoes a message on each.
  absl::Status Connect(int connections);

  // Loads every connection for `warm_up`, then measures it for `window`. There
  // must be a connection.
  absl::StatusOr<EchoResult> Measure(absl::Duration warm_up,
                                     absl::Duration window,
                                     std::optional<pid_t> server);

 private:
  using Clock = std::chrono::steady_clock;

  struct Connection {
    Descriptor socket;
    const char* message = nullptr;  // Null while idle.
    size_t sent = 0;
    size_t received = 0;
    Clock::time_point started = {};
  };

  absl::Status OpenConnection();
  // Loads the connections from `first` on for `duration`, then lets the last
  // messages come back.
  absl::Status Run(size_t first, absl::Duration duration);
  absl::Status OnEvent(Connection& connection, uint32_t events);
  absl::Status StartMessage(Connection& connection, Clock::time_point now);
  absl::Status Send(Connection& connection) const;
  absl::Status Receive(Connection& connection);

  EchoOptions options_;
  Descriptor epoll_;
  std::vector<Connection> connections_;
  std::string noise_;  // Each message is a different slice of this.
  std::string buffer_;
  size_t messages_ = 0;

  // The state of Run.
  Clock::time_point deadline_;
  size_t in_flight_ = 0;
  std::vector<double> latencies_ns_;
};

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_ECHO_CLIENT_H_
