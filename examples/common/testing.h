// What the tests of the example servers share: they run the real program, and
// talk to it over plain blocking sockets.

#ifndef POLLEN_EXAMPLES_COMMON_TESTING_H_
#define POLLEN_EXAMPLES_COMMON_TESTING_H_

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/config.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/bench/child_process.h"
#include "pollen/bench/echo_server.h"
#include "pollen/bench/resources.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/source.h"

namespace examples {

#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
inline constexpr bool kMemoryIsOwn = false;
#else
inline constexpr bool kMemoryIsOwn = true;
#endif

// A loopback socket that reports how its connection ended.
class Wire {
 public:
  explicit Wire(int port) : Wire() { EXPECT_TRUE(Connect(port)); }
  static bool IsListening(int port) { return Wire().Connect(port); }

  // On a free port, which a server with SO_REUSEADDR can take over until
  // Listen.
  static Wire Bind() {
    Wire wire;
    const int on = 1;
    setsockopt(wire.fd(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    const pollen::RawAddress any = Loopback(0);
    EXPECT_EQ(bind(wire.fd(), any.get(), any.size), 0);
    return wire;
  }
  void Listen(int backlog = 16) { EXPECT_EQ(listen(fd(), backlog), 0); }
  Wire Accept() {
    EXPECT_TRUE(HasInput(pollen::conformance::kHang));
    return Wire(
        pollen::Descriptor(accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC)));
  }
  int port() const {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    getsockname(fd(), reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin_port);
  }

  void Send(std::string_view bytes) {
    EXPECT_EQ(Offer(bytes, 0), bytes.size()) << "errno " << errno;
  }

  // Gives how many bytes the kernel took.
  size_t Offer(std::string_view bytes, int flags = MSG_DONTWAIT) {
    size_t total = 0;
    while (total < bytes.size()) {
      const ssize_t sent =
          send(fd(), &bytes[total], bytes.size() - total, flags | MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) break;
      if (sent > 0) total += sent;
    }
    return total;
  }

  // If it stops short, it adds "<end>", "<reset>" or "<silence>".
  std::string Receive(size_t size = SIZE_MAX) {
    std::string bytes;
    std::array<char, 64 << 10> buffer;
    while (bytes.size() < size) {
      const size_t left = size - bytes.size();
      const ssize_t count = recv(
          fd(), buffer.data(), left < buffer.size() ? left : buffer.size(), 0);
      if (count > 0) {
        bytes.append(buffer.data(), count);
      } else if (count == 0) {
        return bytes += was_reset_ ? "<reset>" : "<end>";
      } else if (errno != EINTR) {
        return bytes += errno == EAGAIN ? "<silence>" : "<reset>";
      }
    }
    return bytes;
  }

  bool HasInput(absl::Duration wait) const {
    pollfd entry{.fd = fd(), .events = POLLIN, .revents = 0};
    return poll(&entry, 1, static_cast<int>(wait / absl::Milliseconds(1))) > 0;
  }

  // So that most of what the peer sends stays in the peer's kernel until read.
  void ShrinkWindow() {
    const int size = 64 << 10;
    setsockopt(fd(), SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
  }

  void ShutdownWrite() { shutdown(fd(), SHUT_WR); }
  void Close() { socket_ = pollen::Descriptor(); }
  void Reset() {
    const linger at_once{.l_onoff = 1, .l_linger = 0};
    setsockopt(fd(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
    Close();
  }

 private:
  Wire()
      : Wire(pollen::Descriptor(
            socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))) {}
  explicit Wire(pollen::Descriptor socket) : socket_(std::move(socket)) {
    const timeval limit = absl::ToTimeval(pollen::conformance::kHang);
    setsockopt(fd(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
    setsockopt(fd(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  }

  static pollen::RawAddress Loopback(int port) {
    return pollen::SocketAddress::Parse("127.0.0.1", port)->ToRaw();
  }
  bool Connect(int port) {
    const pollen::RawAddress address = Loopback(port);
    if (connect(fd(), address.get(), address.size) == 0) return true;
    was_reset_ = errno == ECONNRESET;  // A quick server can beat the return.
    return was_reset_;
  }
  int fd() const { return socket_.get(); }

  pollen::Descriptor socket_;
  bool was_reset_ = false;
};

// An example, running. Its grace is endless unless `command` says otherwise, so
// a drain that does not finish by itself fails the test.
class Running {
 public:
  explicit Running(pollen::bench::Command command,
                   const pollen::conformance::Pairing& pairing =
                       {.executor = "work_stealing", .reactor = "auto"})
      : server_(Start(std::move(command), pairing)) {}

  int port() const { return server_.port; }
  pid_t pid() const { return server_.process.pid(); }
  int64_t Memory() const { return pollen::bench::ResidentBytes(pid()).value(); }

  // Returns once the server has stopped accepting.
  void Signal(int number = SIGTERM) const {
    ASSERT_EQ(kill(pid(), number), 0);
    EXPECT_TRUE(pollen::conformance::Eventually(
        [&] { return !Wire::IsListening(port()); }));
  }

  void ExpectCleanExit() {
    EXPECT_EQ(server_.process.Finish().status(), absl::OkStatus());
  }

 private:
  static pollen::bench::EchoServer Start(
      pollen::bench::Command command,
      const pollen::conformance::Pairing& pairing) {
    command.insert(command.begin() + 1,
                   {"--pollen_executor=" + pairing.executor,
                    "--pollen_reactor=" + pairing.reactor, "--pollen_threads=2",
                    "--grace=inf"});
    return pollen::bench::StartEchoServer(std::move(command)).value();
  }

  pollen::bench::EchoServer server_;
};

// For a death test of flags. A server that starts after all is soon ended.
inline void Become(pollen::bench::Command command) {
  command.insert(command.begin() + 1, "--port=0");
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);
  alarm(absl::ToInt64Seconds(pollen::conformance::kHang));
  execv(argv[0], argv.data());
}

// Runs a program to its end. Gives its lines, or how it failed.
inline std::string Output(pollen::bench::Command command) {
  const auto lines = pollen::bench::OutputOf(std::move(command));
  return lines.ok() ? absl::StrJoin(*lines, "\n")
                    : absl::StrCat("<", lines.status().message(), ">");
}

}  // namespace examples

#endif  // POLLEN_EXAMPLES_COMMON_TESTING_H_
