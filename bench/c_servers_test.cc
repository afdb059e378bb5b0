// The bare C servers are a fair floor only if they echo correctly.

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/bench/echo_client.h"
#include "pollen/bench/echo_server.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::bench {
namespace {

class CServer : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (!server_.ok() && GetParam() == "io_uring") {
      GTEST_SKIP() << "the kernel may forbid io_uring: " << server_.status();
    }
    ASSERT_EQ(server_.status(), absl::OkStatus());
  }

  absl::Status Load(size_t bytes, int connections) const {
    EchoClient client({.port = server_->port, .message_bytes = bytes});
    if (absl::Status status = client.Connect(connections); !status.ok()) {
      return status;
    }
    return client
        .Measure(absl::ZeroDuration(), absl::Milliseconds(10), std::nullopt)
        .status();
  }

  const absl::StatusOr<EchoServer> server_ =
      StartEchoServer({"bench/peers/" + GetParam() + "_echo"});
};

TEST_P(CServer, EchoesToOneClientAfterAnother) {
  EXPECT_EQ(Load(64, 200), absl::OkStatus());
  EXPECT_EQ(Load(16 << 10, 64), absl::OkStatus());
  EXPECT_EQ(Load(1 << 20, 2), absl::OkStatus());
}

// A peer that reads nothing until it has finished makes the server's writes
// short.
TEST_P(CServer, EchoesEveryByteToALateReaderAndThenCloses) {
  const Descriptor peer(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_port = htons(server_->port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  ASSERT_EQ(connect(peer.get(), reinterpret_cast<sockaddr*>(&address),
                    sizeof address),
            0);
  const timeval until_stalled = absl::ToTimeval(absl::Milliseconds(200));
  setsockopt(peer.get(), SOL_SOCKET, SO_SNDTIMEO, &until_stalled,
             sizeof until_stalled);

  std::string sent = RandomBytes(16 << 20);
  const ssize_t size = send(peer.get(), sent.data(), sent.size(), MSG_NOSIGNAL);
  ASSERT_GT(size, 0);
  sent.resize(size);
  shutdown(peer.get(), SHUT_WR);

  std::string echoed(size + 1, '\0');
  ASSERT_EQ(recv(peer.get(), echoed.data(), echoed.size(), MSG_WAITALL), size);
  EXPECT_TRUE(echoed.starts_with(sent));
}

INSTANTIATE_TEST_SUITE_P(, CServer, testing::Values("epoll", "io_uring"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace pollen::bench
