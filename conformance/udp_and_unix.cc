// Datagrams and Unix stream sockets.

#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/conformance/conformance.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"

namespace pollen::conformance {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Async<UdpSocket> BindUdp() {
  co_return (co_await UdpSocket::Bind("127.0.0.1:0")).value();
}

// The next datagram, with "..." if it was cut to `room`.
Async<std::string> Receive(UdpSocket& socket, size_t room = 100) {
  std::string bytes(room, '\0');
  const Datagram datagram =
      (co_await Timeout(kHang, socket.RecvFrom(bytes))).value();
  bytes.resize(datagram.size);
  co_return bytes + (datagram.truncated ? "..." : "");
}

TEST_P(Conformance, DatagramsKeepTheirBoundsAndSayWhenTheyAreCut) {
  BlockOn([]() -> Async<void> {
    UdpSocket from = co_await BindUdp();
    UdpSocket to = co_await BindUdp();
    auto first = Spawn(Receive(to));
    co_await Sleep(absl::Milliseconds(1));
    // All behind one edge: a short datagram does not mean that none is left.
    for (const char* text : {"one", "", "four", "fives", "x", "last"}) {
      EXPECT_EQ(co_await from.SendTo(text, to.local_address()),
                absl::OkStatus());
    }
    EXPECT_EQ(co_await first, "one");
    EXPECT_EQ(co_await Receive(to), "");
    EXPECT_EQ(co_await Receive(to, 4), "four");
    EXPECT_EQ(co_await Receive(to, 4), "five...");
    EXPECT_EQ(co_await Receive(to, 0), "...");
    std::array<char, 10> buffer{};
    EXPECT_EQ((co_await to.RecvFrom(buffer)).value().sender,
              from.local_address());
  });
}

TEST_P(Conformance, ADroppedReceiveLeavesTheDatagram) {
  BlockOn([]() -> Async<void> {
    UdpSocket socket = co_await BindUdp();
    {
      std::vector<char> buffer(100);
      auto dropped = socket.RecvFrom(buffer);
      EXPECT_FALSE(co_await PollOnce(dropped));
      EXPECT_EQ(co_await socket.SendTo("kept", socket.local_address()),
                absl::OkStatus());
      co_await Sleep(absl::Milliseconds(1));
    }
    UdpSocket again =
        UdpSocket::Adopt(
            (co_await Timeout(kHang, std::move(socket).Release())).value())
            .value();
    EXPECT_EQ(co_await Receive(again), "kept");
  });
}

TEST_P(Conformance, ADatagramsErrorWakesTheReaderAndDoesNotStick) {
  BlockOn([]() -> Async<void> {
    UdpSocket socket = co_await BindUdp();
    UdpSocket stranger = co_await BindUdp();
    UdpSocket peer = co_await BindUdp();
    const absl::Status too_long =
        co_await socket.SendTo(std::string(70'000, 'x'), peer.local_address());
    EXPECT_EQ(ErrnoOf(too_long), EMSGSIZE);
    EXPECT_THAT(too_long.message(),
                HasSubstr(absl::StrCat("send to ", peer.local_address())));

    // The peer hears only the stranger, so the kernel refuses the others.
    EXPECT_EQ(co_await peer.Connect(stranger.local_address()),
              absl::OkStatus());
    EXPECT_EQ(co_await socket.Connect(peer.local_address()), absl::OkStatus());
    std::array<char, 10> buffer{};
    auto reader = Spawn(socket.RecvFrom(buffer));
    co_await Sleep(absl::Milliseconds(1));
    EXPECT_EQ(co_await socket.Send("anyone?"), absl::OkStatus());
    EXPECT_EQ(ErrnoOf((co_await Timeout(kHang, reader)).status()),
              ECONNREFUSED);

    EXPECT_EQ(co_await peer.Connect(socket.local_address()), absl::OkStatus());
    EXPECT_EQ(co_await stranger.SendTo("noise", socket.local_address()),
              absl::OkStatus());
    EXPECT_EQ(co_await peer.Send(""), absl::OkStatus());
    EXPECT_EQ(co_await Receive(socket), "");
  });
}

TEST_P(Conformance, ADualStackSocketAnswersAnIPv4Sender) {
  auto bound = BlockOn(UdpSocket::Bind("[::ffff:127.0.0.1]:0"));
  if (!bound.ok()) GTEST_SKIP() << bound.status();
  BlockOn([&]() -> Async<void> {
    UdpSocket client = co_await BindUdp();
    EXPECT_EQ(co_await client.SendTo("", bound->local_address()),
              absl::OkStatus());
    const Datagram datagram =
        (co_await Timeout(kHang, bound->RecvFrom({}))).value();
    EXPECT_EQ(datagram.sender, client.local_address());
    EXPECT_EQ(co_await bound->SendTo("back", datagram.sender),
              absl::OkStatus());
    EXPECT_EQ(co_await Receive(client), "back");
  });
}

TEST_P(Conformance, AUdpPortIsNotSharedAndIsFreeOnceDropped) {
  BlockOn([]() -> Async<void> {
    std::optional<UdpSocket> socket = co_await BindUdp();
    const SocketAddress address = socket->local_address();
    EXPECT_EQ(ErrnoOf((co_await UdpSocket::Bind(address)).status()),
              EADDRINUSE);
    for (int i = 0; i < 5; ++i) {
      EXPECT_FALSE(
          (co_await Timeout(absl::Milliseconds(1), socket->RecvFrom({}))).ok());
      socket.reset();
      auto again = co_await UdpSocket::Bind(address);
      EXPECT_EQ(again.status(), absl::OkStatus());
      if (!again.ok()) co_return;
      socket = *std::move(again);
    }
  });
}

TEST_P(Conformance, AUdpSocketFailsAfterItsRuntime) {
  UdpSocket socket = BlockOn(BindUdp());
  EXPECT_EQ(BlockOn(socket.SendTo("", socket.local_address())),
            absl::OkStatus());
  EndRuntime();
  EXPECT_TRUE(absl::IsFailedPrecondition(
      NewRuntime().BlockOn(socket.RecvFrom({})).status()));
}

// A test's own temporary directory may have too long a name.
std::string SocketPath() {
  return absl::StrCat("/tmp/pollen-", ::getpid(), "-",
                      absl::ToUnixNanos(absl::Now()));
}

Async<void> ExpectUnixEcho(std::string path) {
  UnixListener listener = (co_await UnixListener::Bind(path)).value();
  EXPECT_EQ(listener.path(), path);
  auto accept = Spawn(listener.Accept());
  UnixStream client = (co_await UnixStream::Connect(path)).value();
  EXPECT_EQ(client.peer_credentials().value().user, ::geteuid());
  auto [in, out] = (co_await Timeout(kHang, accept)).value().Split();
  const std::string bytes = Pattern(1'000'000);
  auto echo = Spawn(Copy(in, out));
  auto write = Spawn(client.WriteAll(bytes));
  BufReader reader(client);
  EXPECT_TRUE(
      (co_await Timeout(kHang, reader.ReadExact(bytes.size()))).value() ==
      bytes);
  EXPECT_EQ(co_await write, absl::OkStatus());
  EXPECT_EQ(co_await client.Shutdown(), absl::OkStatus());
  EXPECT_EQ((co_await Timeout(kHang, echo)).value(), bytes.size());
}

TEST_P(Conformance, UnixStreamsCarryBytesAndTheListenerRemovesItsFile) {
  const std::string path = SocketPath();
  BlockOn(ExpectUnixEcho(path));
  EXPECT_FALSE(std::filesystem::exists(path));
  const absl::Status gone = BlockOn(UnixStream::Connect(path)).status();
  EXPECT_EQ(ErrnoOf(gone), ENOENT);
  EXPECT_THAT(gone.message(), HasSubstr(path));
}

TEST_P(Conformance, AUnixListenerRemovesNoFileButItsOwn) {
  const std::string path = SocketPath();
  {
    const UnixListener replaced = BlockOn(UnixListener::Bind(path)).value();
    std::filesystem::remove(path);
    std::ofstream(path) << "precious";
  }
  EXPECT_EQ(ErrnoOf(BlockOn(UnixListener::Bind(path)).status()), EADDRINUSE);
  EXPECT_TRUE(std::filesystem::remove(path));
  (void)BlockOn(UnixListener::Bind(path)).value().Release();
  EXPECT_FALSE(std::filesystem::exists(path));
  {
    Descriptor released =
        BlockOn(BlockOn(UnixListener::Bind(path)).value().Release()).value();
    EXPECT_EQ(UnixListener::Adopt(std::move(released)).value().path(), path);
  }
  EXPECT_TRUE(std::filesystem::remove(path));
}

TEST_P(Conformance, ABadSocketPathIsRefusedWithItsFault) {
  const auto fault = [&](const std::string& path) {
    return std::string(BlockOn(UnixListener::Bind(path)).status().message());
  };
  EXPECT_THAT(fault(""), HasSubstr("empty"));
  EXPECT_THAT(fault(std::string(108, 'x')), HasSubstr("longer than"));
  EXPECT_THAT(fault(std::string("a\0b", 3)),
              AllOf(HasSubstr("NUL"), HasSubstr("a\\x00")));
}

TEST_P(Conformance, AUnixReadThatStopsAtAncillaryDataIsNotTheLast) {
  BlockOn([]() -> Async<void> {
    auto [near, far] = UnixStream::Pair().value();
    BufReader in(near);
    auto read = in.ReadExact(4);
    EXPECT_FALSE(co_await PollOnce(read));

    std::array<char, 2> text = {'a', 'b'};
    iovec vector{text.data(), text.size()};
    alignas(cmsghdr) std::array<char, 64> control{};
    msghdr message{};
    message.msg_iov = &vector;
    message.msg_iovlen = 1;
    message.msg_control = control.data();
    message.msg_controllen = CMSG_SPACE(sizeof(int));
    cmsghdr* const rights = CMSG_FIRSTHDR(&message);
    rights->cmsg_len = CMSG_LEN(sizeof(int));
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    const int passed = STDERR_FILENO;
    std::memcpy(CMSG_DATA(rights), &passed, sizeof(passed));
    EXPECT_EQ(::sendmsg(far.native_handle(), &message, 0), 2);
    EXPECT_EQ(co_await far.WriteAll("cd"), absl::OkStatus());
    co_await Sleep(absl::Milliseconds(1));  // Both edges pass.
    EXPECT_EQ((co_await Timeout(
                   kHang, PollFn([&](Context& cx) { return read.poll(cx); })))
                  .value(),
              "abcd");
  });
}

#ifdef __linux__
TEST_P(Conformance, AUnixStreamDroppedWithInputUnreadIsAnErrorToItsPeer) {
  BlockOn([]() -> Async<void> {
    auto [near, far] = UnixStream::Pair().value();
    {
      UnixStream dropped = std::move(near);
      for (int i = 0; i < 3; ++i) {  // Invites a reactor to receive ahead.
        EXPECT_EQ(co_await far.WriteAll("hi"), absl::OkStatus());
        EXPECT_TRUE((co_await Timeout(kHang, dropped.ReadChunk())).ok());
        EXPECT_FALSE(
            (co_await Timeout(absl::Milliseconds(1), dropped.ReadChunk()))
                .ok());
      }
      EXPECT_EQ(co_await far.WriteAll("unread"), absl::OkStatus());
      co_await Sleep(absl::Milliseconds(1));
    }
    EXPECT_EQ(ErrnoOf((co_await Timeout(kHang, far.ReadChunk())).status()),
              ECONNRESET);
  });
}

TEST_P(Conformance, AnAbstractNameMayFillTheAddress) {
  std::string name = "@" + SocketPath();
  name.resize(107, 'x');
  BlockOn(ExpectUnixEcho(name));
}

TEST_P(Conformance, AUnixConnectWaitsForRoomInTheQueue) {
  BlockOn([]() -> Async<void> {
    const std::string name = "@" + SocketPath();
    UnixListener listener =
        (co_await UnixListener::Bind(name, {.backlog = 0})).value();
    const UnixStream queued = (co_await UnixStream::Connect(name)).value();
    auto waiting = UnixStream::Connect(name);
    EXPECT_FALSE(co_await PollOnce(waiting));
    EXPECT_TRUE((co_await listener.Accept()).ok());
    EXPECT_TRUE((co_await waiting).ok());
  });
}
#endif

}  // namespace
}  // namespace pollen::conformance
