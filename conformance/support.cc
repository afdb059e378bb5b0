#include "pollen/conformance/support.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"

namespace pollen::conformance {
namespace {

constexpr absl::Duration kRetry = absl::Microseconds(200);

template <typename Call>
ssize_t Uninterrupted(Call call) {
  ssize_t result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace

bool Eventually(const std::function<bool()>& condition) {
  const Instant end = Now() + kHang;
  while (!condition()) {
    if (Now() > end) return false;
    absl::SleepFor(kRetry);
  }
  return true;
}

Async<void> Until(std::function<bool()> condition) {
  const Instant end = Now() + kHang;
  while (!condition() && Now() < end) co_await Sleep(kRetry);
  EXPECT_LT(Now(), end) << "the condition never held";
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the frame owns it.
Async<void> Hold(std::shared_ptr<void> /*token*/) { co_await Never(); }

Waker Probe::waker() {
  const std::lock_guard lock(mutex_);
  return waker_;
}

void Probe::Open() {
  std::unique_lock lock(mutex_);
  open_ = true;
  Waker waker = waker_;
  lock.unlock();
  std::move(waker).Wake();
}

ErrorLog::ErrorLog()
    : previous_(SetTaskErrorHandler([this](const TaskError& error) {
        const std::lock_guard lock(mutex_);
        errors_.push_back(error);
      })) {}

ErrorLog::~ErrorLog() { SetTaskErrorHandler(previous_); }

std::vector<TaskError> ErrorLog::errors() {
  const std::lock_guard lock(mutex_);
  return errors_;
}

Peer::Peer() : socket_(::socket(AF_INET, SOCK_STREAM, 0)) {
  const int on = 1;
  const timeval limit = absl::ToTimeval(kHang);
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit));
}

void Peer::Connect(const SocketAddress& server) {
  const RawAddress raw = server.ToRaw();
  const ssize_t result = Uninterrupted(
      [&] { return ::connect(socket_.get(), raw.get(), raw.size); });
  EXPECT_TRUE(result == 0 || errno == EISCONN) << "errno " << errno;
}

void Peer::Send(std::string_view bytes, int flags) {
  while (!bytes.empty()) {
    const ssize_t sent = Uninterrupted([&] {
      return ::send(socket_.get(), bytes.data(), bytes.size(),
                    flags | MSG_NOSIGNAL);
    });
    ASSERT_GT(sent, 0) << "errno " << errno;
    bytes.remove_prefix(sent);
  }
}

size_t Peer::Flood() {
  static constexpr std::array<char, 16 << 10> kZeros{};
  // Not MSG_DONTWAIT, which macOS ignores when it waits for room.
  ::fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
  size_t total = 0;
  for (ssize_t sent = 0; sent >= 0;) {
    total += sent;
    sent = ::send(socket_.get(), kZeros.data(), kZeros.size(), MSG_NOSIGNAL);
  }
  ::fcntl(socket_.get(), F_SETFL, 0);
  return total;
}

std::string Peer::Receive(size_t size) {
  std::string bytes(size, '\0');
  size_t total = 0;
  while (total < size) {
    const ssize_t count = Uninterrupted(
        [&] { return ::recv(socket_.get(), &bytes[total], size - total, 0); });
    EXPECT_GE(count, 0) << "errno " << errno;
    if (count <= 0) break;
    total += count;
  }
  bytes.resize(total);
  return bytes;
}

void Peer::ShutdownWrite() { ::shutdown(socket_.get(), SHUT_WR); }

void Peer::Reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
  Close();
}

Async<TcpListener> Listen() {
  co_return (co_await TcpListener::Bind("127.0.0.1:0")).value();
}

Async<Connection> Connect(TcpListener& listener) {
  Peer peer(listener.local_address());
  TcpStream stream = (co_await listener.Accept()).value();
  co_return Connection{std::move(stream), std::move(peer)};
}

Async<Connection> Connect() {
  TcpListener listener = co_await Listen();
  co_return co_await Connect(listener);
}

Async<Connection> ConnectBusy() {
  Connection connection = co_await Connect();
  for (int i = 0; i < 2; ++i) {
    connection.peer.Send("hi");
    EXPECT_EQ(co_await ReadExactly(connection.stream, 2), "hi");
    EXPECT_FALSE(
        (co_await Timeout(kRetry, connection.stream.ReadChunk())).ok());
  }
  co_return connection;
}

Async<std::string> ReadExactly(TcpStream& stream, size_t size) {
  std::string bytes(size, '\0');
  size_t total = 0;
  while (total < size) {
    const auto count =
        co_await Timeout(kHang, stream.Read(std::span(bytes).subspan(total)));
    EXPECT_TRUE(count.ok()) << count.status();
    if (count.value_or(0) == 0) break;
    total += *count;
  }
  bytes.resize(total);
  co_return bytes;
}

Async<absl::Status> Echo(TcpStream stream) {
  while (true) {
    POLLEN_CO_ASSIGN_OR_RETURN(const Chunk chunk, co_await stream.ReadChunk());
    if (chunk.empty()) co_return absl::OkStatus();
    POLLEN_CO_RETURN_IF_ERROR(co_await stream.WriteAll(chunk.view()));
  }
}

Async<void> ServeEcho(TcpListener listener) {
  TaskGroup<void> connections;
  while (true) connections.Spawn(Echo((co_await listener.Accept()).value()));
}

std::string Pattern(size_t size) {
  std::string bytes(size, '\0');
  auto state = static_cast<uint32_t>(size);
  for (char& byte : bytes) {
    state = state * 1664525 + 1013904223;
    byte = static_cast<char>(state >> 24);
  }
  return bytes;
}

int OpenDescriptors() {
  int count = 0;
  for (int fd = 0; fd < 2048; ++fd) count += ::fcntl(fd, F_GETFD) >= 0 ? 1 : 0;
  return count;
}

absl::Duration ProcessCpuTime() {
  timespec time{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return absl::DurationFromTimespec(time);
}

}  // namespace pollen::conformance
