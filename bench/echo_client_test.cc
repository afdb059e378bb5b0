#include "pollen/bench/echo_client.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::bench {
namespace {

constexpr size_t kBytes = 64;

// Gives the reply to a message, or nothing to close the connection.
using Reply = std::function<std::optional<std::string>(std::string)>;

// Echoes the first message faithfully, and answers the rest with `reply`.
void Serve(int listener, const Reply& reply) {
  const Descriptor peer(accept(listener, nullptr, nullptr));
  std::string message(kBytes, '\0');
  for (bool first = true;
       recv(peer.get(), message.data(), kBytes, MSG_WAITALL) > 0;
       first = false) {
    const std::optional<std::string> answer = first ? message : reply(message);
    if (!answer.has_value()) return;
    send(peer.get(), answer->data(), answer->size(), MSG_NOSIGNAL);
  }
}

absl::StatusOr<EchoResult> MeasureAgainst(
    const Reply& reply, absl::Duration patience = absl::Seconds(30)) {
  const Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener.get(), generic, size) != 0 ||
      listen(listener.get(), 1) != 0 ||
      getsockname(listener.get(), generic, &size) != 0) {
    return absl::InternalError("cannot listen");
  }
  const std::jthread server(Serve, listener.get(), reply);
  EchoClient client({.port = ntohs(address.sin_port),
                     .message_bytes = kBytes,
                     .patience = patience});
  if (absl::Status status = client.Connect(1); !status.ok()) return status;
  // Windows of no length send one message each.
  return client.Measure(absl::ZeroDuration(), absl::ZeroDuration(), getpid());
}

TEST(EchoClient, CountsOnlyTheRequestsOfTheWindow) {
  EXPECT_EQ(MeasureAgainst(std::identity()).value().requests, 1);
}

TEST(EchoClient, DetectsOneFlippedBit) {
  const auto flip = [](std::string message) {
    message.back() ^= 1;
    return message;
  };
  EXPECT_EQ(MeasureAgainst(flip).status(),
            absl::DataLossError("the server echoed the wrong bytes"));
}

TEST(EchoClient, DetectsAStaleReply) {
  const auto stale = [kept =
                          std::string()](const std::string& message) mutable {
    if (kept.empty()) kept = message;
    return kept;
  };
  EXPECT_EQ(MeasureAgainst(stale).status(),
            absl::DataLossError("the server echoed the wrong bytes"));
}

TEST(EchoClient, DetectsASurplusByte) {
  const auto longer = [](const std::string& message) { return message + "x"; };
  EXPECT_EQ(MeasureAgainst(longer).status(),
            absl::DataLossError("the server echoed more than it was sent"));
}

TEST(EchoClient, GivesUpOnAMissingByte) {
  const auto shorter = [](const std::string& message) {
    return message.substr(0, kBytes - 1);
  };
  EXPECT_TRUE(absl::IsDeadlineExceeded(
      MeasureAgainst(shorter, absl::Milliseconds(50)).status()));
}

TEST(EchoClient, ReportsAClosedConnection) {
  const auto hang_up = [](const std::string&) { return std::nullopt; };
  EXPECT_EQ(MeasureAgainst(hang_up).status(),
            absl::AbortedError("the server closed a connection"));
}

}  // namespace
}  // namespace pollen::bench
