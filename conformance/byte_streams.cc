// The byte-stream tools over sockets, and TCP's options and hand-overs.

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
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

int OptionOf(int fd, int level, int name) {
  int value = -1;
  socklen_t size = sizeof(value);
  EXPECT_EQ(::getsockopt(fd, level, name, &value, &size), 0);
  return value;
}

TEST_P(Conformance, HalfALineThatLosesASelectIsKept) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await ConnectBusy();
    BufReader in(link.stream);
    std::string line;
    link.peer.Send("half a ");
    while (in.buffered().size() < 7) {
      EXPECT_EQ((co_await Select(in.ReadLine(line), Yield())).index(), 1);
    }
    link.peer.Send("line\r\n");
    EXPECT_TRUE((co_await Timeout(kHang, in.ReadLine(line))).value());
    EXPECT_EQ(line, "half a line");
  });
}

TEST_P(Conformance, BufferedLinesAndWritesDoNotStarveALaterBranch) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await Connect();
    link.peer.Send(std::string(2000, '\n'));
    BufReader in(link.stream);
    BufWriter out(link.stream);
    while (in.buffered().size() < 2000) (co_await in.Fill()).value();
    const auto ready = [] { return PollFn([](Context&) { return Ready(); }); };
    std::string line;
    std::array<char, 1> byte{};
    size_t after_lines = 0;
    size_t after_reads = 0;
    size_t after_writes = 0;
    for (int i = 0; i < 500; ++i) {
      after_lines += (co_await Select(in.ReadLine(line), ready())).index();
    }
    for (int i = 0; i < 500; ++i) {
      after_reads += (co_await Select(in.Read(byte), ready())).index();
    }
    for (int i = 0; i < 1000; ++i) {
      after_writes += (co_await Select(out.WriteAll("x"), ready())).index();
    }
    EXPECT_GT(after_lines, 0);
    EXPECT_GT(after_reads, 0);
    EXPECT_GT(after_writes, 0);
    EXPECT_EQ(in.buffered().size(), 1000 + after_lines + after_reads);
    EXPECT_EQ(out.buffered().size(), 1000 - after_writes);
  });
}

// More pieces than one call takes, of every size, and more bytes than fit.
Async<absl::Status> SendInPieces(WriteHalf<TcpStream> out, std::string bytes) {
  std::vector<std::string_view> pieces;
  for (std::string_view rest = bytes; !rest.empty();) {
    pieces.push_back(rest.substr(0, pieces.size() % 5000));
    rest.remove_prefix(pieces.back().size());
  }
  POLLEN_CO_RETURN_IF_ERROR(co_await WriteAll(out, pieces));
  co_return co_await out.Shutdown();
}

TEST_P(Conformance, HalvesCarryVectoredWritesFromTaskToTask) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    const SocketAddress address = listener.local_address();
    const auto server = Spawn(ServeEcho(std::move(listener)));
    auto [in, out] = (co_await TcpStream::Connect(address)).value().Split();
    const std::array<std::string_view, 2> nothing{};
    EXPECT_EQ((co_await out.WriteVectored(nothing)).value(), 0);
    const std::string bytes = Pattern(6'000'000);
    auto writer = Spawn(SendInPieces(std::move(out), bytes));
    EXPECT_TRUE((co_await Timeout(kHang, ReadToEnd(in, SIZE_MAX))).value() ==
                bytes);
    EXPECT_EQ(co_await writer, absl::OkStatus());
  });
}

TEST_P(Conformance, ARelayPassesAHalfCloseOnAndKeepsTheOtherWayOpen) {
  BlockOn([]() -> Async<void> {
    Connection client = co_await Connect();
    auto [relay_end, server] = UnixStream::Pair().value();
    auto relay = Spawn(CopyBidirectional(client.stream, relay_end));
    client.peer.Send("request");
    client.peer.ShutdownWrite();
    EXPECT_EQ((co_await Timeout(kHang, ReadToEnd(server, 100))).value(),
              "request");
    EXPECT_EQ(co_await server.WriteAll("reply"), absl::OkStatus());
    EXPECT_EQ(co_await server.Shutdown(), absl::OkStatus());
    const Copied copied = (co_await Timeout(kHang, relay)).value();
    EXPECT_EQ(copied.a_to_b, 7);
    EXPECT_EQ(copied.b_to_a, 5);
    EXPECT_EQ(client.peer.Receive(100), "reply");
  });
}

TEST_P(Conformance, ARelayThatFailsOrIsDroppedPassesOnAResetAndNotAnEnd) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    for (const bool fails : {true, false}) {
      Connection server = co_await Connect();
      TcpStream client =
          (co_await TcpStream::Connect(listener.local_address())).value();
      {
        BufReader near((co_await listener.Accept()).value());
        near.Unread("after the header");
        auto relay = CopyBidirectional(near, server.stream);
        if (fails) {
          server.peer.Reset();
          EXPECT_TRUE(absl::IsUnavailable(
              (co_await Timeout(kHang, std::move(relay))).status()));
        } else {
          EXPECT_FALSE(co_await PollOnce(relay));
        }
      }

      EXPECT_EQ(ErrnoOf((co_await Timeout(kHang, client.ReadChunk())).status()),
                ECONNRESET);
    }
  });
}

TEST_P(Conformance, ARelayDeliversTheLastWordsOfAPeerThatStoppedReading) {
  BlockOn([]() -> Async<void> {
    auto [client, a] = UnixStream::Pair().value();
    auto [b, server] = UnixStream::Pair().value();
    ::shutdown(b.native_handle(), SHUT_WR);
    auto relay = Spawn(CopyBidirectional(a, b));
    // The client reads nothing until it has sent more than the buffers hold.
    const std::string upload = Pattern(2'000'000);
    EXPECT_EQ(co_await Timeout(kHang, client.WriteAll(upload)),
              absl::OkStatus());
    EXPECT_EQ(co_await server.WriteAll("too large"), absl::OkStatus());
    EXPECT_EQ(co_await server.Shutdown(), absl::OkStatus());
    EXPECT_EQ(ErrnoOf((co_await Timeout(kHang, relay)).status()), EPIPE);
    EXPECT_EQ((co_await Timeout(kHang, ReadToEnd(client, 100))).value(),
              "too large");
  });
}

// Moves a little at a time, by reads or out of its buffer, and then stalls.
struct Trickle {
  Async<absl::StatusOr<size_t>> Read(std::span<char> buffer) {
    co_await Sleep(reads-- > 0 ? absl::Milliseconds(4)
                               : absl::InfiniteDuration());
    moved_at = Now();
    buffer[0] = 'x';
    co_return 1;
  }
  size_t unsent_bytes() {
    if (unsent == 0) return 0;
    moved_at = Now();
    return unsent--;
  }
  static Async<absl::StatusOr<size_t>> Write(std::string_view bytes) {
    co_return bytes.size();
  }
  static Async<absl::Status> Flush() { co_return absl::OkStatus(); }
  static Async<absl::Status> Shutdown() { return Flush(); }

  int reads = 0;
  size_t unsent = 0;
  Instant moved_at = Now();
};

TEST_P(Conformance, ARelayTimesOutOnlyWhenNothingHasMoved) {
  BlockOn([]() -> Async<void> {
    const absl::Duration limit = absl::Milliseconds(10);
    for (const Trickle& start : {Trickle{.reads = 3}, Trickle{.unsent = 6}}) {
      for (const bool forwards : {true, false}) {
        Trickle moving = start;
        Trickle silent;
        const auto copied = co_await CopyBidirectional(
            forwards ? moving : silent, forwards ? silent : moving, limit);
        EXPECT_EQ(copied.status(), absl::DeadlineExceededError(
                                       "no bytes moved either way for 10ms"));
        EXPECT_GE(Now() - moving.moved_at, limit);
      }
    }
  });
}

TEST_P(Conformance, UnsentBytesAreThoseThatThePeerHasYetToTake) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await Connect();
    const std::string bytes(32 << 20, 'x');
    const size_t sent = (co_await link.stream.Write(bytes)).value();
    EXPECT_GT(link.stream.unsent_bytes(), 0);
    EXPECT_EQ(link.peer.Receive(sent).size(), sent);
    co_await Until([&] { return link.stream.unsent_bytes() == 0; });
  });
}

TEST_P(Conformance, ANameConnectsToWhicheverOfItsAddressesAnswers) {
  const std::string hosts =
      absl::StrCat(::testing::TempDir(), "hosts-", ::getpid());
  std::ofstream(hosts) << "::1 db.test\n127.0.0.1 db.test\n";
  const absl::Cleanup remove = [&] { ::unlink(hosts.c_str()); };
  BlockOn([&]() -> Async<void> {
    const UdpSocket silent = (co_await UdpSocket::Bind("localhost:0")).value();
    const Resolver resolver =
        Resolver::Create({.servers = {silent.local_address().ToString()},
                          .hosts_file = hosts})
            .value();
    const TcpListener listener =
        (co_await TcpListener::Bind("LocalHost:0")).value();
    const int port = listener.local_address().port();
    const auto stream = co_await Timeout(
        kHang, TcpStream::Connect(absl::StrCat("DB.test:", port), resolver));
    EXPECT_EQ(stream.value().peer_address(), listener.local_address());
    // It does not slip over to ::1.
    EXPECT_EQ(
        ErrnoOf((co_await TcpListener::Bind(absl::StrCat("localhost:", port)))
                    .status()),
        EADDRINUSE);
  });
}

TEST_P(Conformance, BothEndsKnowBothAddressesAndStartWithNoDelay) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    TcpStream client =
        (co_await TcpStream::Connect(listener.local_address())).value();
    TcpStream server = (co_await listener.Accept()).value();
    EXPECT_EQ(server.peer_address(), client.local_address().value());
    EXPECT_EQ(client.peer_address(), server.local_address().value());
    for (TcpStream* const stream : {&client, &server}) {
      EXPECT_NE(OptionOf(stream->native_handle(), IPPROTO_TCP, TCP_NODELAY), 0);
      EXPECT_EQ(stream->SetNoDelay(false), absl::OkStatus());
      EXPECT_EQ(OptionOf(stream->native_handle(), IPPROTO_TCP, TCP_NODELAY), 0);
    }
  });
}

TEST_P(Conformance, KeepAliveReachesTheKernelInWholeSeconds) {
  TcpStream stream = BlockOn(Connect()).stream;
  const int fd = stream.native_handle();
  EXPECT_THAT(
      stream.SetKeepAlive(KeepAlive{.idle = absl::Seconds(-5)}).message(),
      HasSubstr("idle time"));
  EXPECT_EQ(OptionOf(fd, SOL_SOCKET, SO_KEEPALIVE), 0);
  EXPECT_EQ(stream.SetKeepAlive(
                KeepAlive{.interval = absl::Milliseconds(2500), .probes = 7}),
            absl::OkStatus());
  EXPECT_NE(OptionOf(fd, SOL_SOCKET, SO_KEEPALIVE), 0);
  EXPECT_EQ(OptionOf(fd, IPPROTO_TCP, TCP_KEEPINTVL), 3);
  EXPECT_EQ(OptionOf(fd, IPPROTO_TCP, TCP_KEEPCNT), 7);
  EXPECT_EQ(stream.SetKeepAlive(std::nullopt), absl::OkStatus());
  EXPECT_EQ(OptionOf(fd, SOL_SOCKET, SO_KEEPALIVE), 0);
}

TEST_P(Conformance, APortIsSharedOnlyByListenersThatAsk) {
  BlockOn([]() -> Async<void> {
    const BindOptions share{.reuse_port = true};
    const auto first = co_await TcpListener::Bind("127.0.0.1:0", share);
    const SocketAddress address = first.value().local_address();
    EXPECT_TRUE((co_await TcpListener::Bind(address, share)).ok());
    EXPECT_EQ(ErrnoOf((co_await TcpListener::Bind(address)).status()),
              EADDRINUSE);
  });
}

TEST_P(Conformance, DualStackCanBeTurnedOff) {
  for (const bool dual : {true, false}) {
    const auto listener = BlockOn(
        TcpListener::Bind("[::ffff:127.0.0.1]:0", {.dual_stack = dual}));
    if (dual && !listener.ok()) GTEST_SKIP() << listener.status();
    EXPECT_EQ(listener.ok(), dual);
  }
}

#ifdef __linux__
TEST_P(Conformance, TheBacklogReachesTheKernel) {
  const TcpListener listener =
      BlockOn(TcpListener::Bind("127.0.0.1:0", {.backlog = 7})).value();
  tcp_info info{};
  socklen_t size = sizeof(info);
  ::getsockopt(listener.native_handle(), IPPROTO_TCP, TCP_INFO, &info, &size);
  EXPECT_EQ(info.tcpi_sacked, 7);  // On a listener it holds the backlog.
}
#endif

TEST_P(Conformance, AResetOnCloseIsAnErrorToThePeerAndNotAnEnd) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    TcpStream client =
        (co_await TcpStream::Connect(listener.local_address())).value();
    (co_await listener.Accept()).value().ResetOnClose();
    EXPECT_EQ(ErrnoOf((co_await Timeout(kHang, client.ReadChunk())).status()),
              ECONNRESET);
  });
}

TEST_P(Conformance, AReleasedStreamLosesNoByteAndServesAnotherRuntime) {
  for (const absl::Duration pause :
       {absl::ZeroDuration(), absl::Milliseconds(2)}) {
    auto [stream, peer] = BlockOn(ConnectBusy());
    const SocketAddress address = stream.peer_address();
    auto [descriptor, unread] = BlockOn([&]() -> Async<ReleasedStream> {
      peer.Send("hi");
      EXPECT_EQ(co_await ReadExactly(stream, 2), "hi");
      EXPECT_FALSE(
          (co_await Timeout(absl::Milliseconds(1), stream.ReadChunk())).ok());
      peer.Send("before ");
      co_await Sleep(pause);  // A reactor may now receive ahead.
      ReleasedStream released =
          (co_await Timeout(kHang, std::move(stream).Release())).value();
      peer.Send("after");
      peer.ShutdownWrite();
      co_await Sleep(pause);  // It must no longer.
      co_return released;
    });
    TcpStream adopted = TcpStream::Adopt(std::move(descriptor)).value();
    EXPECT_EQ(adopted.peer_address(), address);
    EXPECT_EQ(unread + NewRuntime().BlockOn(ReadExactly(adopted, 100)),
              "before after");
  }
}

TEST_P(Conformance, ABrokenStreamIsNotReleased) {
  BlockOn([]() -> Async<void> {
    Connection link = co_await ConnectBusy();
    link.peer.Reset();
    co_await Until([&] {
      RawAddress peer;
      return ::getpeername(link.stream.native_handle(), peer.get(),
                           &peer.size) != 0;
    });
    EXPECT_EQ(ErrnoOf((co_await std::move(link.stream).Release()).status()),
              ECONNRESET);
  });
}

TEST_P(Conformance, AReleasedListenerKeepsItsQueue) {
  BlockOn([]() -> Async<void> {
    TcpListener listener = co_await Listen();
    const SocketAddress address = listener.local_address();
    EXPECT_FALSE(
        (co_await Timeout(absl::Milliseconds(1), listener.Accept())).ok());
    const int off = 0;
    ::setsockopt(listener.native_handle(), IPPROTO_TCP, TCP_NODELAY, &off,
                 sizeof(off));
    Peer early(address);
    Descriptor descriptor =
        (co_await Timeout(kHang, std::move(listener).Release())).value();
    ::fcntl(descriptor.get(), F_SETFL, 0);
    ::fcntl(descriptor.get(), F_SETFD, 0);
    TcpListener adopted = TcpListener::Adopt(std::move(descriptor)).value();
    EXPECT_EQ(adopted.local_address(), address);
    EXPECT_NE(::fcntl(adopted.native_handle(), F_GETFL) & O_NONBLOCK, 0);
    EXPECT_EQ(::fcntl(adopted.native_handle(), F_GETFD), FD_CLOEXEC);
    const TcpStream queued =
        (co_await Timeout(kHang, adopted.Accept())).value();
    EXPECT_NE(OptionOf(queued.native_handle(), IPPROTO_TCP, TCP_NODELAY), 0);
    auto accept = Spawn(adopted.Accept());
    Peer late(address);
    EXPECT_TRUE((co_await Timeout(kHang, accept)).ok());
  });
}

TEST_P(Conformance, DroppingAnAdoptedListenerLeavesItsDuplicateServing) {
  BlockOn([]() -> Async<void> {
    Descriptor original = (co_await (co_await Listen()).Release()).value();
    TcpListener successor =
        TcpListener::Adopt(Descriptor(::dup(original.get()))).value();
    {
      TcpListener retiring = TcpListener::Adopt(std::move(original)).value();
      EXPECT_FALSE(
          (co_await Timeout(absl::Milliseconds(1), retiring.Accept())).ok());
    }
    const Peer client(successor.local_address());
    EXPECT_EQ((co_await Timeout(kHang, successor.Accept())).status(),
              absl::OkStatus());
  });
}

TEST_P(Conformance, AdoptingTheWrongKindSaysSoAndLeavesItWithTheCaller) {
  // NOLINTBEGIN(bugprone-use-after-move): that is the point.
  Descriptor udp(::socket(AF_INET, SOCK_DGRAM, 0));
  EXPECT_THAT(TcpStream::Adopt(std::move(udp)).status().message(),
              HasSubstr("not a TCP connection"));
  EXPECT_THAT(UnixListener::Adopt(std::move(udp)).status().message(),
              HasSubstr("not a listening Unix"));
  EXPECT_TRUE(UdpSocket::Adopt(std::move(udp)).ok());
  Descriptor tcp(::socket(AF_INET, SOCK_STREAM, 0));
  EXPECT_EQ(ErrnoOf(TcpStream::Adopt(std::move(tcp)).status()), ENOTCONN);
  EXPECT_THAT(UnixStream::Adopt(std::move(tcp)).status().message(),
              AllOf(HasSubstr(absl::StrCat("descriptor ", tcp.get())),
                    HasSubstr("not a Unix")));
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_EQ(ErrnoOf(UdpSocket::Adopt(Descriptor()).status()), EBADF);
}

}  // namespace
}  // namespace pollen::conformance
