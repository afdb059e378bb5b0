#include "pollen/bench/echo_client.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/types.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <random>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "pollen/bench/resources.h"
#include "pollen/bench/statistics.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::bench {
namespace {

// Messages differ, so a stale or misdelivered one is caught. A prime, so that a
// connection's messages do not repeat with each pass over the connections.
constexpr size_t kDistinctMessages = 4093;

// Lets the server fall asleep first, which brings its clock up to date.
absl::StatusOr<absl::Duration> SettledCpuTime(std::optional<pid_t> server) {
  if (!server.has_value()) return absl::ZeroDuration();
  absl::SleepFor(absl::Milliseconds(1));
  return CpuTime(*server);
}

}  // namespace

std::string RandomBytes(size_t size) {
  std::minstd_rand random(std::random_device{}());
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

EchoClient::EchoClient(const EchoOptions& options)
    : options_(options),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      noise_(RandomBytes(options.message_bytes + kDistinctMessages)),
      buffer_(options.message_bytes + 1, '\0') {}

absl::Status EchoClient::Connect(int connections) {
  absl::Status status;
  for (int i = 0; i < connections && status.ok(); ++i) {
    status = OpenConnection();
    // The echo proves that it was accepted, so the backlog cannot overflow.
    if (status.ok()) {
      status = Run(connections_.size() - 1, absl::ZeroDuration());
    }
  }
  return status;
}

absl::StatusOr<EchoResult> EchoClient::Measure(absl::Duration warm_up,
                                               absl::Duration window,
                                               std::optional<pid_t> server) {
  if (absl::Status status = Run(0, warm_up); !status.ok()) return status;
  const absl::StatusOr<absl::Duration> cpu_before = SettledCpuTime(server);
  if (!cpu_before.ok()) return cpu_before.status();
  const Clock::time_point start = Clock::now();
  if (absl::Status status = Run(0, window); !status.ok()) return status;
  const std::chrono::duration<double> seconds = Clock::now() - start;
  const absl::StatusOr<absl::Duration> cpu_after = SettledCpuTime(server);
  if (!cpu_after.ok()) return cpu_after.status();

  const int64_t requests = std::ssize(latencies_ns_);
  return EchoResult{
      .requests = requests,
      .requests_per_second = static_cast<double>(requests) / seconds.count(),
      .p50 = absl::Nanoseconds(Quantile(latencies_ns_, 0.5)),
      .p99 = absl::Nanoseconds(Quantile(latencies_ns_, 0.99)),
      .server_cpu_per_request = (*cpu_after - *cpu_before) / requests,
  };
}

absl::Status EchoClient::OpenConnection() {
  Descriptor peer(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int fd = peer.get();
  const int on = 1;
  const timeval timeout = absl::ToTimeval(options_.patience);  // For connect.
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_port = htons(options_.port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  epoll_event event = {.events = EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET,
                       .data = {.u64 = connections_.size()}};
  if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
      setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) != 0 ||
      connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      fcntl(fd, F_SETFL, O_NONBLOCK) != 0 ||
      epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
    const int error = errno;
    return absl::ErrnoToStatus(
        error, absl::StrCat("connecting to 127.0.0.1:", options_.port));
  }
  connections_.push_back({.socket = std::move(peer)});
  return absl::OkStatus();
}

absl::Status EchoClient::Run(size_t first, absl::Duration duration) {
  latencies_ns_.clear();
  deadline_ = Clock::now() + absl::ToChronoNanoseconds(duration);
  absl::Status status;
  for (size_t i = first; i < connections_.size() && status.ok(); ++i) {
    status = StartMessage(connections_[i], Clock::now());
  }
  const Clock::time_point give_up =
      deadline_ + absl::ToChronoNanoseconds(options_.patience);
  const int timeout_ms = options_.spin ? 0 : 100;
  std::array<epoll_event, 1024> events;
  while (in_flight_ > 0 && status.ok()) {
    if (Clock::now() > give_up) {
      return absl::DeadlineExceededError(absl::StrCat(
          "the server left ", in_flight_, " of the messages unanswered"));
    }
    const int count =
        epoll_wait(epoll_.get(), events.data(), events.size(), timeout_ms);
    for (int i = 0; i < count && status.ok(); ++i) {
      status = OnEvent(connections_[events[i].data.u64], events[i].events);
    }
  }
  return status;
}

absl::Status EchoClient::OnEvent(Connection& connection, uint32_t events) {
  if ((events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0) {
    return absl::AbortedError("the server closed a connection");
  }
  if (connection.message != nullptr &&
      connection.sent < options_.message_bytes) {
    if (absl::Status status = Send(connection); !status.ok()) return status;
  }
  return (events & EPOLLIN) != 0 ? Receive(connection) : absl::OkStatus();
}

absl::Status EchoClient::StartMessage(Connection& connection,
                                      Clock::time_point now) {
  connection.message = &noise_[messages_++ % kDistinctMessages];
  connection.started = now;
  ++in_flight_;
  return Send(connection);
}

absl::Status EchoClient::Send(Connection& connection) const {
  const ssize_t size =
      send(connection.socket.get(), connection.message + connection.sent,
           options_.message_bytes - connection.sent, MSG_NOSIGNAL);
  if (size < 0 && errno != EAGAIN) return absl::ErrnoToStatus(errno, "send");
  if (size > 0) connection.sent += size;
  return absl::OkStatus();
}

absl::Status EchoClient::Receive(Connection& connection) {
  // The buffer is longer than any correct reply, so one read drains the socket.
  const ssize_t size =
      recv(connection.socket.get(), buffer_.data(), buffer_.size(), 0);
  if (size < 0 && errno != EAGAIN) return absl::ErrnoToStatus(errno, "recv");
  if (size <= 0) return absl::OkStatus();
  if (connection.received + size > connection.sent) {
    return absl::DataLossError("the server echoed more than it was sent");
  }
  if (std::memcmp(buffer_.data(), connection.message + connection.received,
                  size) != 0) {
    return absl::DataLossError("the server echoed the wrong bytes");
  }
  connection.received += size;
  if (connection.received < options_.message_bytes) return absl::OkStatus();

  const Clock::time_point now = Clock::now();
  latencies_ns_.push_back(
      std::chrono::duration<double, std::nano>(now - connection.started)
          .count());
  connection.message = nullptr;
  connection.sent = connection.received = 0;
  --in_flight_;
  return now < deadline_ ? StartMessage(connection, now) : absl::OkStatus();
}

}  // namespace pollen::bench
