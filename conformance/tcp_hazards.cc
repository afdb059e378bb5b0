// TCP under cancellation (R3, R5), abuse (R10) and shutdown (R11).

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/conformance/conformance.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"

namespace pollen::conformance {
namespace {

TEST_P(Conformance, ADroppedReadLosesNothingAndLetsGoOfItsBuffer) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await ConnectBusy();
    for (int i = 0; i < 40; ++i) {
      const std::string message = Pattern(1 + i);
      std::array<char, 64> buffer{};
      {
        auto read = link.stream.Read(buffer);
        EXPECT_FALSE(co_await PollOnce(read));
        if (i % 2 == 0) co_await Sleep(absl::Microseconds(100));
        link.peer.Send(message);
        if (i % 4 < 2) co_await Sleep(absl::Microseconds(100));
      }
      EXPECT_EQ(co_await ReadExactly(link.stream, message.size()), message);
      EXPECT_EQ(buffer, (std::array<char, 64>{}));
    }
  });
}

TEST_P(Conformance, ReadsRacedAgainstTimersLoseNothing) {
  Connection link = BlockOn(ConnectBusy());
  const std::string sent = Pattern(200'000);
  std::thread sender([&] {
    for (size_t at = 0; at < sent.size(); at += 500) {
      link.peer.Send(std::string_view(sent).substr(at, 500));
      if (at % 3 == 0) std::this_thread::yield();
    }
    link.peer.ShutdownWrite();
  });
  const std::string received = BlockOn([&]() -> Async<std::string> {
    std::string bytes;
    for (int i = 0;; ++i) {
      const auto chunk =
          co_await Timeout(absl::Microseconds(i % 20), link.stream.ReadChunk());
      if (IsTimeout(chunk.status())) continue;
      if (chunk.value().empty()) co_return bytes;
      bytes += chunk->view();
    }
  });
  sender.join();
  EXPECT_TRUE(received == sent);
}

// Answers each message with a write that it drops after `patience` yields.
Async<void> WriteAndDrop(TcpStream stream, int patience) {
  while (!(co_await stream.ReadChunk()).value().empty()) {
    std::string bytes(100, 'a');
    {
      auto write = stream.WriteAll(bytes);
      if (!co_await PollOnce(write)) {
        for (int i = 0; i < patience; ++i) co_await Yield();
      }
    }
    bytes.assign(100, '!');
    EXPECT_EQ(co_await stream.WriteAll("."), absl::OkStatus());
  }
}

TEST_P(Conformance, ADroppedWriteAllSendsAtMostAPrefix) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    std::vector<TcpStream> clients;
    TaskGroup<void> servers;  // Enough at once for a reactor to batch.
    for (int i = 0; i < 16; ++i) {
      clients.push_back(
          (co_await TcpStream::Connect(listener.local_address())).value());
      servers.Spawn(
          WriteAndDrop((co_await listener.Accept()).value(), i % 4 * i * 8));
    }
    for (int round = 0; round < 10; ++round) {
      for (TcpStream& client : clients) {
        EXPECT_EQ((co_await client.Write("?")).value(), 1U);
      }
      for (TcpStream& client : clients) {
        std::string reply;
        while (!reply.ends_with('.')) {
          reply += (co_await client.ReadChunk()).value().view();
        }
        EXPECT_EQ(reply, std::string(reply.size() - 1, 'a') + ".");
      }
    }
  });
}

TEST_P(Conformance, ADroppedAcceptLeavesTheConnectionAndLeaksNothing) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    int descriptors = 0;
    for (int i = 0; i < 20; ++i) {
      Peer peer;
      {
        auto accept = listener.Accept();
        EXPECT_FALSE(co_await PollOnce(accept));
        if (i == 0) descriptors = OpenDescriptors() - 1;
        peer.Connect(listener.local_address());
        if (i % 2 == 0) co_await Sleep(absl::Microseconds(200));
      }
      TcpStream stream = (co_await Timeout(kHang, listener.Accept())).value();
      peer.Send("x");
      EXPECT_EQ(co_await ReadExactly(stream, 1), "x");
    }
    co_await Until([&] { return OpenDescriptors() <= descriptors; });
  });
}

TEST_P(Conformance, DroppingASocketClosesItWithoutAnotherPoll) {
  Connection outside = BlockOn(ConnectBusy());
  {
    const TcpStream dropped = std::move(outside.stream);
  }
  EXPECT_EQ(outside.peer.Receive(1), "");
  BlockOn([]() -> Async<void> {
    Connection link = co_await ConnectBusy();
    {
      const TcpStream dropped = std::move(link.stream);
    }
    EXPECT_EQ(link.peer.Receive(1), "");

    SocketAddress address;
    {
      TcpListener listener = co_await Listen();
      address = listener.local_address();
      EXPECT_FALSE(
          (co_await Timeout(absl::Milliseconds(1), listener.Accept())).ok());
    }
    EXPECT_EQ((co_await TcpListener::Bind(address)).status(), absl::OkStatus());
  });
}

TEST_P(Conformance, AnOldEventNeverReachesTheSocketThatReusesItsNumber) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    for (int i = 0; i < 10; ++i) {
      Connection old = co_await ConnectBusy();
      Peer peer(listener.local_address());
      old.peer.Send("stale");
      old.peer.ShutdownWrite();
      {
        const TcpStream dropped = std::move(old.stream);
      }
      TcpStream fresh = (co_await listener.Accept()).value();
      EXPECT_TRUE(
          IsTimeout((co_await Timeout(absl::Milliseconds(1), fresh.ReadChunk()))
                        .status()));
      peer.Send("fresh");
      EXPECT_EQ(co_await ReadExactly(fresh, 5), "fresh");
    }
  });
}

TEST_P(Conformance, AcceptRidesOutAFullDescriptorTable) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    Peer peer(listener.local_address());
    auto accept = listener.Accept();
    int polls = 0;
    auto counted = Timeout(absl::Milliseconds(100), PollFn([&](Context& cx) {
                             ++polls;
                             return accept.poll(cx);
                           }));
    {
      const FullDescriptorTable full;
      EXPECT_TRUE(IsTimeout((co_await counted).status()));
    }
    EXPECT_LT(polls, 20) << "it spun";
    TcpStream stream = (co_await accept).value();
    peer.Send("x");
    EXPECT_EQ(co_await ReadExactly(stream, 1), "x");
  });
}

TEST_P(Conformance, AnUnreadSocketPushesBackAndSlowsNoOther) {
  BlockOn([]() -> Async<void> {
    std::vector<Connection> flooded;
    flooded.reserve(3);
    for (int i = 0; i < 3; ++i) flooded.push_back(co_await ConnectBusy());
    std::vector<size_t> sizes(flooded.size());
    // A reactor that kept receiving would never let this settle.
    co_await Until([&] {
      size_t taken = 0;
      for (size_t i = 0; i < flooded.size(); ++i) {
        const size_t more = flooded[i].peer.Flood();
        sizes[i] += more;
        taken += more;
      }
      return taken == 0;
    });
    Connection quiet = co_await ConnectBusy();
    quiet.peer.Send("still here");
    EXPECT_EQ(co_await ReadExactly(quiet.stream, 10), "still here");
    flooded[0].peer.ShutdownWrite();
    EXPECT_EQ((co_await ReadExactly(flooded[0].stream, sizes[0] + 1)).size(),
              sizes[0]);
  });
}

TEST_P(Conformance, ReadingGoesOnWhileEveryPooledBufferIsLent) {
  std::vector<Chunk> kept;
  BlockOn([&]() -> Async<void> {
    Connection link = co_await ConnectBusy();
    for (int i = 0; i < 700; ++i) {
      link.peer.Send(std::to_string(i));
      kept.push_back(
          (co_await Timeout(kHang, link.stream.ReadChunk())).value());
    }
  });
  EndRuntime();
  for (size_t i = 0; i < kept.size(); ++i) {
    ASSERT_EQ(kept[i].view(), std::to_string(i));
  }
}

TEST_P(Conformance, AWriteToAHalfClosedPeerThatNeverReadsDoesNotSpin) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await Connect();
    link.peer.ShutdownWrite();
    const std::string huge(32 << 20, 'x');
    auto write = link.stream.WriteAll(huge);
    int polls = 0;
    const absl::Status status =
        co_await Timeout(absl::Milliseconds(100), PollFn([&](Context& cx) {
                           ++polls;
                           return write.poll(cx);
                         }));
    EXPECT_TRUE(IsTimeout(status)) << status;
    EXPECT_LT(polls, 50);
  });
}

TEST_P(Conformance, SocketsOutliveTheirRuntimeWithOperationsInFlight) {
  Connection link = BlockOn(ConnectBusy());
  Connection served = BlockOn(ConnectBusy());
  TcpListener listener = BlockOn(Listen());
  runtime().Spawn(Echo(std::move(served.stream))).Detach();
  EXPECT_FALSE(BlockOn(Timeout(absl::Milliseconds(1), listener.Accept())).ok());

  Runtime other = MakeRuntime({.threads = 1}).value();
  auto foreign_read = other.Spawn(link.stream.ReadChunk());
  other.BlockOn(Sleep(absl::Milliseconds(1)));
  EndRuntime();

  EXPECT_EQ(served.peer.Receive(1), "");
  EXPECT_TRUE(absl::IsFailedPrecondition(foreign_read.BlockingGet().status()));
  EXPECT_TRUE(
      absl::IsFailedPrecondition(other.BlockOn(link.stream.WriteAll("x"))));
  EXPECT_TRUE(
      absl::IsFailedPrecondition(other.BlockOn(listener.Accept()).status()));
}

TEST_P(Conformance, AnAcceptedStreamBelongsToTheRuntimeThatFirstPollsIt) {
  Connection link = BlockOn(Connect());
  EndRuntime();
  link.peer.Send("x");
  EXPECT_EQ(NewRuntime().BlockOn(ReadExactly(link.stream, 1)), "x");
}

TEST_P(Conformance, ARuntimeGivesBackEveryDescriptor) {
  const auto serve_and_end = [&] {
    Runtime temporary = NewRuntime();
    Connection link = temporary.BlockOn(ConnectBusy());
    temporary.Spawn(Echo(std::move(link.stream))).Detach();
    temporary.Spawn(ServeEcho(temporary.BlockOn(Listen()))).Detach();
    temporary.BlockOn(Sleep(absl::Milliseconds(1)));
  };
  serve_and_end();  // A library may open some for good on first use.
  const int descriptors = OpenDescriptors();
  serve_and_end();
  EXPECT_EQ(OpenDescriptors(), descriptors);
}

TEST_P(Conformance, AStreamingWriterDoesNotStarveItsSocketsReader) {
  const ErrorLog resets;
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    const SocketAddress address = listener.local_address();
    const auto server = Spawn(ServeEcho(std::move(listener)));
    const auto write = [](TcpStream& stream) -> Async<void> {
      while ((co_await stream.WriteAll("0123456789")).ok()) co_await Yield();
    };
    TaskGroup<void> clients;
    for (int i = 0; i < 8; ++i) {
      clients.Spawn([&]() -> Async<void> {
        TcpStream stream = (co_await TcpStream::Connect(address)).value();
        const auto writer = Spawn(write, std::ref(stream));
        // Long enough for the halves to part and the socket to move.
        for (const Instant end = Now() + absl::Milliseconds(100);
             Now() < end;) {
          EXPECT_EQ(co_await ReadExactly(stream, 10), "0123456789");
        }
      });
    }
    co_await clients.Join();
  });
}

}  // namespace
}  // namespace pollen::conformance
