// Pipes and the standard streams.

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/support.h"
#include "pollen/net/byte_stream.h"
#include "pollen/os/internal/replaced_stream.h"
#include "pollen/os/pipe.h"
#include "pollen/os/standard_streams.h"
#include "pollen/pollen.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/runtime/runtime.h"

namespace pollen {
namespace {

using conformance::Pattern;
using conformance::PollOnce;
using internal::ReplacedStream;

static_assert(Reader<PipeReader> && Writer<PipeWriter>);
static_assert(Reader<StandardReader> && Writer<StandardWriter>);

using PipeTest = conformance::PairingTest;
using StandardStreamsTest = conformance::PairingTest;
POLLEN_TEST_EVERY_PAIRING(PipeTest);
POLLEN_TEST_EVERY_PAIRING(StandardStreamsTest);

constexpr size_t kOverfills = 600'000;  // Any pipe, socket or terminal.

bool IsBlocking(int fd) { return (fcntl(fd, F_GETFL) & O_NONBLOCK) == 0; }

template <Writer W>
Async<absl::Status> SendAndShutDown(W& writer, std::string_view bytes) {
  POLLEN_CO_RETURN_IF_ERROR(co_await writer.WriteAll(bytes));
  co_return co_await writer.Shutdown();
}

TEST_P(PipeTest, CarriesMoreThanItHoldsAndThenEnds) {
  Pipe pipe = MakePipe().value();
  const std::string sent = Pattern(kOverfills);
  auto [received, status] = BlockOn(Join(ReadToEnd(pipe.reader, sent.size()),
                                         SendAndShutDown(pipe.writer, sent)));
  EXPECT_EQ(status, absl::OkStatus());
  EXPECT_TRUE(received.value() == sent);
  EXPECT_EQ(ErrnoOf(BlockOn(pipe.writer.Write("x")).status()), EPIPE);
}

TEST_P(PipeTest, ADroppedReadLosesNothingEvenAcrossARelease) {
  Pipe pipe = MakePipe().value();
  std::array<char, 8> buffer{};
  {
    auto read = pipe.reader.Read(buffer);
    EXPECT_FALSE(BlockOn(PollOnce(read)));
    EXPECT_EQ(BlockOn(pipe.writer.WriteAll("kept")), absl::OkStatus());
  }
  Descriptor released = std::move(pipe.reader).Release().value();
  EXPECT_TRUE(IsBlocking(released.get()));
  PipeReader again = PipeReader::Adopt(std::move(released)).value();
  pipe.writer.Close();
  EXPECT_EQ(BlockOn(ReadToEnd(again, 8)).value(), "kept");
}

TEST_P(PipeTest, LosingTheReaderEndsAWaitingWriteAndRaisesNoSignal) {
  const auto before = signal(SIGPIPE, SIG_DFL);
  Pipe pipe = MakePipe("the log").value();
  const std::string sent(kOverfills, 'x');
  const auto drop = [](PipeReader) -> Async<void> { co_return; };
  std::optional<PipeReader> reader = std::move(pipe.reader);
  auto write = pipe.writer.WriteAll(sent);
  auto [status, dropped] =
      BlockOn(Join(std::move(write), drop(*std::exchange(reader, {}))));
  EXPECT_EQ(status.code(), absl::StatusCode::kUnavailable);
  EXPECT_EQ(status.message(), "write to the log: Broken pipe");
  EXPECT_EQ(signal(SIGPIPE, before), SIG_DFL);
}

TEST_P(PipeTest, AWriterLearnsThatAPolledReaderWasDropped) {
  Pipe pipe = MakePipe().value();
  {
    PipeReader reader = std::move(pipe.reader);
    std::array<char, 8> buffer{};
    EXPECT_FALSE(
        BlockOn(Timeout(absl::Milliseconds(1), reader.Read(buffer))).ok());
  }
  EXPECT_EQ(ErrnoOf(BlockOn(pipe.writer.WriteAll(Pattern(kOverfills)))), EPIPE);
}

TEST_P(PipeTest, AWriteKeepsASigpipeThatWasAlreadyPending) {
  static std::atomic<int> calls;
  calls = 0;
  const auto before = signal(SIGPIPE, [](int) { ++calls; });
  PipeWriter writer = MakePipe().value().writer;
  // Within one poll, since a mask belongs to a thread.
  BlockOn(PollFn([&writer](Context& cx) {
    sigset_t sigpipe;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    for (const int pending : {0, 1}) {
      pthread_sigmask(SIG_BLOCK, &sigpipe, nullptr);
      if (pending == 1) raise(SIGPIPE);
      EXPECT_TRUE(writer.Write("x").poll(cx).is_ready());
      EXPECT_EQ(calls, 0);
      pthread_sigmask(SIG_UNBLOCK, &sigpipe, nullptr);
    }
    return Ready();
  }));
  EXPECT_TRUE(conformance::Eventually([] { return calls == 1; }));
  signal(SIGPIPE, before);
}

TEST(Pipe, AdoptRefusesTheWrongThingAndLeavesItOpen) {
  Descriptor null(open("/dev/null", O_RDONLY));
  Descriptor writing = MakePipe().value().writer.Release().value();
  for (Descriptor* wrong : {&null, &writing}) {
    EXPECT_EQ(PipeReader::Adopt(std::move(*wrong)).status().code(),
              absl::StatusCode::kInvalidArgument);
    EXPECT_TRUE(IsBlocking(wrong->get()));
  }
  EXPECT_EQ(ErrnoOf(PipeWriter::Adopt(Descriptor()).status()), EBADF);
}

// Blocking descriptors: what is written to `in` comes out of `out`.
struct Channel {
  Descriptor in;
  Descriptor out;
};

Channel OpenPipe() {
  Pipe pipe = MakePipe().value();
  return {std::move(pipe.writer).Release().value(),
          std::move(pipe.reader).Release().value()};
}

Channel OpenSockets() {
  std::array<int, 2> ends{};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

// The reader has the master, which cannot be opened again.
Channel OpenTerminal() {
  Descriptor master(posix_openpt(O_RDWR | O_NOCTTY));
  EXPECT_EQ(grantpt(master.get()) | unlockpt(master.get()), 0);
  Descriptor slave(open(ptsname(master.get()), O_RDWR | O_NOCTTY));
  termios modes{};
  EXPECT_EQ(tcgetattr(slave.get(), &modes), 0);
  cfmakeraw(&modes);
  tcsetattr(slave.get(), TCSANOW, &modes);
  return {std::move(slave), std::move(master)};
}

Async<std::string> ReadSize(StandardReader& reader, size_t size) {
  std::string text(size, '\0');
  for (size_t used = 0; used < size;) {
    used += (co_await reader.Read(std::span(text).subspan(used))).value();
  }
  co_return text;
}

// One task both writes and reads, so a call that blocked would hang it.
TEST_P(StandardStreamsTest, NeitherBlocksNorChangesTheSharedFlags) {
  const std::string sent = Pattern(kOverfills);
  for (const auto open_channel : {OpenPipe, OpenSockets, OpenTerminal}) {
    // Without a spare descriptor, nothing can be opened again.
    for (const bool reopens : {true, false}) {
      if (!reopens && open_channel != OpenPipe) continue;
      const Channel channel = open_channel();
      std::string received;
      absl::Status status;
      {  // No assertion in here: its failure would be printed into the channel.
        const ReplacedStream zero(0, channel.out.get());
        const ReplacedStream one(1, channel.in.get());
        std::optional<conformance::FullDescriptorTable> full;
        if (!reopens) full.emplace();
        StandardReader input = Stdin();
        StandardWriter output = Stdout();
        full.reset();
        auto [read, written] = BlockOn(
            Join(ReadSize(input, sent.size()), SendAndShutDown(output, sent)));
        received = std::move(read);
        status = written;
      }
      EXPECT_TRUE(IsBlocking(channel.in.get()) &&
                  IsBlocking(channel.out.get()));
      EXPECT_EQ(status, absl::OkStatus());
      EXPECT_TRUE(received == sent);
    }
  }
}

TEST_P(StandardStreamsTest, AWriteThatBlocksHoldsNoOtherThread) {
  Channel terminal = OpenTerminal();
  termios modes{};
  ASSERT_EQ(tcgetattr(terminal.in.get(), &modes), 0);
  modes.c_oflag |= OPOST | TAB3;  // Expanded tabs overfill it in mid-write.
  tcsetattr(terminal.in.get(), TCSANOW, &modes);
  const Descriptor null(open("/dev/null", O_WRONLY));
  Runtime other = NewRuntime();
  bool filled = false;
  absl::Status afterwards;
  {
    const ReplacedStream one(1, terminal.in.get());
    const ReplacedStream two(2, null.get());
    std::optional<conformance::FullDescriptorTable> full(std::in_place);
    StandardWriter output = Stdout();
    full.reset();
    StandardWriter error = Stderr();
    const std::string tabs(kOverfills, '\t');
    std::thread blocked(
        [&] { other.BlockOn(output.WriteAll(tabs)).IgnoreError(); });
    filled = conformance::Eventually([] {
      pollfd entry{.fd = 1, .events = POLLOUT, .revents = 0};
      return poll(&entry, 1, 0) == 0;
    });
    const auto hang_up = [&terminal]() -> Async<void> {
      terminal.out = Descriptor();
      co_return;
    };
    auto [written, hung_up] = BlockOn(Join(error.WriteAll("x"), hang_up()));
    afterwards = written;
    blocked.join();
  }
  EXPECT_TRUE(filled);
  EXPECT_EQ(afterwards, absl::OkStatus());
}

TEST_P(StandardStreamsTest, APendingReadTakesNothingAndLetsTheRuntimeEnd) {
  const Channel channel = OpenPipe();
  const ReplacedStream zero(0, channel.out.get());
  std::atomic<bool> waiting = false;
  const auto read_one = [&waiting]() -> Async<void> {
    StandardReader input = Stdin();
    auto [text, noted] =
        co_await Join(ReadSize(input, 1), PollFn([&](Context&) {
                        waiting = true;
                        return Ready();
                      }));
  };
  runtime().handle().Spawn(read_one).Detach();
  BlockOn(conformance::Until([&waiting] { return waiting.load(); }));
  EndRuntime();
  ASSERT_EQ(write(channel.in.get(), "x", 1), 1);
  char byte = 0;
  EXPECT_EQ(read(0, &byte, 1), 1);
}

TEST_P(StandardStreamsTest, SharesAFilesOffsetAndAppendMode) {
  std::string path = testing::TempDir() + "streamXXXXXX";
  const Descriptor file(mkstemp(path.data()));
  const Descriptor appending(open(path.c_str(), O_WRONLY | O_APPEND));
  unlink(path.c_str());
  {
    const ReplacedStream one(1, file.get());
    const ReplacedStream two(2, appending.get());
    StandardWriter output = Stdout();
    StandardWriter error = Stderr();
    dprintf(1, "a");
    BlockOn(output.WriteAll("b")).IgnoreError();
    dprintf(1, "c");
    BlockOn(error.WriteAll("d")).IgnoreError();
  }
  lseek(file.get(), 1, SEEK_SET);
  const ReplacedStream zero(0, file.get());
  StandardReader input = Stdin();
  EXPECT_EQ(BlockOn(ReadToEnd(input, 9)).value(), "bcd");
  EXPECT_EQ(lseek(file.get(), 0, SEEK_CUR), 4);
}

TEST_P(StandardStreamsTest, AnEndlessDeviceStarvesNoTimer) {
  const Descriptor null(open("/dev/null", O_RDWR));
  const ReplacedStream zero(0, null.get());
  StandardReader input = Stdin();
  const auto read_for_ever = [&input]() -> Async<void> {
    std::array<char, 8> buffer{};
    while ((co_await input.Read(buffer)).value() == 0) continue;
  };
  EXPECT_EQ(BlockOn(Timeout(absl::Milliseconds(1), read_for_ever())).code(),
            absl::StatusCode::kDeadlineExceeded);
}

TEST_P(StandardStreamsTest, AReaderThatHasGoneIsAnErrorAndNoSignal) {
  for (const auto open_channel : {OpenPipe, OpenSockets}) {
    const Descriptor unread = open_channel().in;
    const ReplacedStream two(2, unread.get());
    EXPECT_EQ(BlockOn(Stderr().WriteAll("x")),
              ErrnoStatus(EPIPE, "write to standard error"));
  }
}

TEST_P(StandardStreamsTest, AClosedStreamNeverReachesWhatTookItsNumber) {
  const Channel channel = OpenSockets();
  const ReplacedStream two(2, -1);
  EXPECT_EQ(ErrnoOf(BlockOn(Stderr().WriteAll("x"))), EBADF);
  ASSERT_EQ(fcntl(channel.in.get(), F_DUPFD_CLOEXEC, 2), 2);
  EXPECT_EQ(ErrnoOf(BlockOn(Stderr().WriteAll("x"))), EBADF);
}

}  // namespace
}  // namespace pollen
