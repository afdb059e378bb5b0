// TCP: moving bytes, and the same errors on every pairing (R6).

#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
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

Async<absl::Status> SendAndShutdown(TcpStream& stream, std::string bytes) {
  POLLEN_CO_RETURN_IF_ERROR(co_await stream.WriteAll(bytes));
  co_return co_await stream.Shutdown();
}

// One task writes while another reads.
Async<void> ExpectEcho(SocketAddress server, size_t size) {
  TcpStream stream = (co_await TcpStream::Connect(server)).value();
  EXPECT_EQ(stream.peer_address(), server);
  auto writer = Spawn(SendAndShutdown(stream, Pattern(size)));
  EXPECT_TRUE(co_await ReadExactly(stream, size + 1) == Pattern(size)) << size;
  EXPECT_EQ(co_await writer, absl::OkStatus());
}

TEST_P(Conformance, EveryByteComesBackThroughAHalfClose) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    const SocketAddress address = listener.local_address();
    const auto server = Spawn(ServeEcho(std::move(listener)));
    TaskGroup<void> clients;
    for (const size_t size :
         {0, 1, 16'384, 16'448, 32'768, 100'001, 6'000'000}) {
      clients.Spawn(ExpectEcho(address, size));
    }
    co_await clients.Join();
  });
}

TEST_P(Conformance, IPv6ListensForBothFamilies) {
  BlockOn([]() -> Async<void> {
    auto listener = co_await TcpListener::Bind("[::ffff:127.0.0.1]:0");
    auto native = co_await TcpListener::Bind("[::1]:0");
    if (!native.ok()) {
      [&] { GTEST_SKIP() << native.status(); }();
      co_return;
    }
    const SocketAddress v6 = native->local_address();
    const auto v4 = SocketAddress::Parse(
        "localhost", listener.value().local_address().port());
    const auto mapped_server = Spawn(ServeEcho(*std::move(listener)));
    const auto native_server = Spawn(ServeEcho(*std::move(native)));
    EXPECT_EQ(v6.host(), "::1");
    co_await ExpectEcho(v6, 100);
    co_await ExpectEcho(v4.value(), 100);
  });
}

Async<void> Chat(SocketAddress server, int client) {
  TcpStream stream = (co_await TcpStream::Connect(server)).value();
  for (int i = 0; i < 20; ++i) {
    const std::string message =
        Pattern(1 + (client * 131 + i * 977) % (i % 7 == 6 ? 40'000 : 300));
    EXPECT_EQ(co_await stream.WriteAll(message), absl::OkStatus());
    EXPECT_TRUE(co_await ReadExactly(stream, message.size()) == message);
  }
}

TEST_P(Conformance, ManyConnectionsKeepTheirBytesApart) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    const SocketAddress address = listener.local_address();
    const auto server = Spawn(ServeEcho(std::move(listener)));
    TaskGroup<void> clients;
    for (int i = 0; i < 100; ++i) clients.Spawn(Chat(address, i));
    co_await clients.Join();
  });
}

TEST_P(Conformance, DataAndTheEndThatArriveTogetherAreBothSeen) {
  BlockOn([]() -> Async<void> {
    for (const bool busy : {false, true}) {
      Connection link = co_await (busy ? ConnectBusy() : Connect());
      auto read = link.stream.ReadChunk();
      EXPECT_FALSE(co_await PollOnce(read));
      link.peer.Send("last words");
      link.peer.ShutdownWrite();
      EXPECT_EQ((co_await read).value().view(), "last words");
      for (int i = 0; i < 2; ++i) {
        EXPECT_TRUE(
            (co_await Timeout(kHang, link.stream.ReadChunk())).value().empty());
      }
    }
  });
}

TEST_P(Conformance, UrgentDataDoesNotHideWhatFollowsIt) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await ConnectBusy();
    link.peer.Send("ab");
    link.peer.Send("!", MSG_OOB);
    link.peer.Send("cd");
    EXPECT_EQ(co_await ReadExactly(link.stream, 4), "abcd");
  });
}

TEST_P(Conformance, SmallReadsAndChunksShareOneStream) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await ConnectBusy();
    EXPECT_EQ((co_await link.stream.Read({})).value(), 0U);
    EXPECT_EQ((co_await link.stream.Write("")).value(), 0U);
    link.peer.Send("abcdef");
    EXPECT_EQ(co_await ReadExactly(link.stream, 2), "ab");
    EXPECT_EQ((co_await link.stream.ReadChunk()).value().view(), "cdef");
    EXPECT_EQ((co_await link.stream.Write("xyz")).value(), 3U);
    EXPECT_EQ(link.peer.Receive(3), "xyz");  // In the kernel, with no flush.
  });
}

TEST_P(Conformance, AResetIsAnErrorForEveryLaterCall) {
  BlockOn([]() -> Async<void> {
    for (const bool busy : {false, true}) {
      Connection link = co_await (busy ? ConnectBusy() : Connect());
      auto waiting = Timeout(kHang, link.stream.ReadChunk());
      EXPECT_FALSE(co_await PollOnce(waiting));
      link.peer.Reset();
      const absl::Status status = (co_await waiting).status();
      EXPECT_TRUE(absl::IsUnavailable(status)) << status;
      EXPECT_EQ(ErrnoOf(status), ECONNRESET);
      EXPECT_THAT(
          status.message(),
          HasSubstr("read from " + link.stream.peer_address().ToString()));
      EXPECT_EQ(ErrnoOf((co_await link.stream.ReadChunk()).status()),
                ECONNRESET);
      EXPECT_EQ(ErrnoOf(co_await link.stream.WriteAll("x")), ECONNRESET);
    }
  });
}

TEST_P(Conformance, AResetEndsAWriteThatIsWaitingAndRaisesNoSignal) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await Connect();
    const std::string huge(32 << 20, 'x');
    auto write = Timeout(kHang, link.stream.WriteAll(huge));
    EXPECT_FALSE(co_await PollOnce(write));
    link.peer.Reset();
    EXPECT_TRUE(absl::IsUnavailable(co_await write));
    EXPECT_TRUE(absl::IsUnavailable(co_await link.stream.WriteAll("x")));
    EXPECT_TRUE(
        absl::IsUnavailable((co_await link.stream.ReadChunk()).status()));
  });
}

TEST_P(Conformance, BindAndConnectErrorsNameTheAddress) {
  BlockOn([]() -> Async<void> {
    SocketAddress address;
    {
      const TcpListener listener = co_await Listen();
      address = listener.local_address();
      const absl::Status taken = (co_await TcpListener::Bind(address)).status();
      EXPECT_EQ(ErrnoOf(taken), EADDRINUSE);
      EXPECT_THAT(taken.message(),
                  HasSubstr("listen on " + address.ToString()));
    }
    const Connection holder = co_await Connect();
    // The local port of a connection is ours, and nothing listens on it.
    address = holder.stream.peer_address();
    const absl::Status refused =
        (co_await Timeout(kHang, TcpStream::Connect(address))).status();
    EXPECT_EQ(ErrnoOf(refused), ECONNREFUSED) << refused;
    EXPECT_THAT(refused.message(),
                HasSubstr("connect to " + address.ToString()));
    EXPECT_THAT((co_await TcpStream::Connect("127.0.0.1")).status().message(),
                AllOf(HasSubstr("\"127.0.0.1\""), HasSubstr("no port")));
  });
}

TEST_P(Conformance, SeveralTasksAcceptOnOneListener) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    TaskGroup<absl::StatusOr<TcpStream>> acceptors;
    for (int i = 0; i < 4; ++i) {
      acceptors.Spawn(Timeout(kHang, listener.Accept()));
    }
    co_await Sleep(absl::Milliseconds(1));
    for (int i = 0; i < 4; ++i) {
      const Peer peer(listener.local_address());
      const auto accepted = co_await acceptors.Next();
      EXPECT_TRUE(accepted.has_value() && accepted->ok());
    }
  });
}

TEST_P(Conformance, SocketsCarryOnAcrossBlockOnFromDifferentThreads) {
  for (const int count : {1, 80}) {
    Runtime shared = NewRuntime();
    TcpListener listener = shared.BlockOn(Listen());
    std::vector<Peer> peers;
    peers.reserve(count);
    for (int i = 0; i < count; ++i) {
      peers.emplace_back(listener.local_address());
    }
    const auto server = shared.Spawn(ServeEcho(std::move(listener)));
    const auto exchange = [&] {
      Probe done;
      std::thread client([&] {
        for (Peer& peer : peers) peer.Send("ping");
        for (Peer& peer : peers) EXPECT_EQ(peer.Receive(4), "ping");
        done.Open();
      });
      shared.BlockOn(done.Wait());
      client.join();
    };
    exchange();
    exchange();
    std::thread(exchange).join();  // It exits with operations armed.
    std::thread(exchange).join();
    exchange();
  }
}

TEST_P(Conformance, AResetThatArrivesWithDataIsSeen) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await Connect();
    link.peer.Send("a");
    EXPECT_EQ(co_await ReadExactly(link.stream, 1), "a");
    auto read = Timeout(kHang, link.stream.ReadChunk());
    EXPECT_FALSE(co_await PollOnce(read));
    link.peer.Send("b");
    link.peer.Reset();
    absl::Status status = (co_await read).status();
    if (status.ok()) {
      status = (co_await Timeout(kHang, link.stream.ReadChunk())).status();
    }
    EXPECT_EQ(ErrnoOf(status), ECONNRESET) << status;
  });
}

TEST_P(Conformance, ClosingWithBytesUnreadResetsThePeer) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    TcpStream client =
        (co_await TcpStream::Connect(listener.local_address())).value();
    {
      TcpStream server = (co_await listener.Accept()).value();
      for (int i = 0; i < 2; ++i) {
        EXPECT_FALSE(
            (co_await Timeout(absl::Milliseconds(1), server.ReadChunk())).ok());
        EXPECT_EQ(co_await client.WriteAll(i == 0 ? "a" : "bc"),
                  absl::OkStatus());
        EXPECT_EQ((co_await ReadExactly(server, 1)).size(), 1U);
      }
    }
    EXPECT_EQ(ErrnoOf((co_await client.ReadChunk()).status()), ECONNRESET);
  });
}

}  // namespace
}  // namespace pollen::conformance
