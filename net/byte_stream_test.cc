// The tools, polled by hand over a stream that the test controls.
// conformance/byte_streams.cc runs them over sockets.

#include "pollen/net/byte_stream.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/future/async.h"
#include "pollen/future/internal/by_hand.h"
#include "pollen/future/poll_fn.h"
#include "pollen/net/buf_reader.h"
#include "pollen/net/buf_writer.h"
#include "pollen/net/copy.h"
#include "pollen/net/internal/byte_queue.h"
#include "pollen/net/split.h"

namespace pollen {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Count = absl::StatusOr<size_t>;

// It never wakes: the test polls again when it has changed something.
struct Mock {
  auto Read(std::span<char> buffer) {
    return PollFn([this, buffer](Context&) -> Poll<Count> {
      if (!error.ok()) return Ready(std::exchange(error, absl::OkStatus()));
      if (offset == input.size() && !ended) return Pending();
      const size_t count =
          input.copy(buffer.data(), std::min(buffer.size(), step), offset);
      offset += count;
      return Ready(count);
    });
  }

  auto Write(std::string_view bytes) {
    return PollFn([this, bytes](Context&) -> Poll<Count> {
      if (!error.ok()) return Ready(std::exchange(error, absl::OkStatus()));
      if (room == 0) return Pending();
      const size_t count = std::min({bytes.size(), step, room});
      output += bytes.substr(0, count);
      room -= count;
      ++writes;
      return Ready(count);
    });
  }

  Async<absl::Status> Flush() {
    flushed = output;
    co_return absl::OkStatus();
  }

  Async<absl::Status> Shutdown() {
    at_shutdown = output;
    co_return absl::OkStatus();
  }

  std::string input = "";
  bool ended = true;
  size_t step = SIZE_MAX;  // The most that one call moves.
  size_t room = SIZE_MAX;
  absl::Status error = absl::OkStatus();  // For the next call.
  size_t offset = 0;
  int writes = 0;
  std::string output = "";
  std::string flushed = "";
  std::string at_shutdown = "open";
  std::shared_ptr<int> token = nullptr;
};

struct VectoredMock : Mock {
  Async<Count> WriteVectored(std::span<const std::string_view> pieces) {
    std::string joined;
    for (const std::string_view piece : pieces) joined += piece;
    co_return co_await Write(joined);
  }
};

static_assert(ByteStream<Mock>);
static_assert(ByteStream<BufReader<Mock&>> &&
              !Writer<BufReader<ReadHalf<Mock>>>);

template <typename W>
concept TakesBarePointers =
    requires(W& writer) { WriteAll(writer, {"a", "b"}); };
static_assert(!TakesBarePointers<Mock>);
static_assert(Writer<BufWriter<Mock&>> && !Reader<BufWriter<Mock&>>);
static_assert(Reader<ReadHalf<Mock>> && Writer<WriteHalf<Mock>>);

class ByteStreamTest : public ::testing::Test, public internal::Hand {
 protected:
  template <typename F>
  bool IsPendingThenDropped(F future) {
    return IsPending(future);
  }

  template <typename R>
  std::vector<std::string> Lines(BufReader<R>& in, size_t limit = 100) {
    std::vector<std::string> lines;
    for (std::string line; Finish(in.ReadLine(line, limit)).value();) {
      lines.push_back(line);
    }
    return lines;
  }
};

TEST_F(ByteStreamTest, LinesAreTheSameHoweverTheyArrive) {
  for (const size_t capacity : {0, 1, 2, 5, 4096}) {
    for (const size_t step : {1, 2, 3, 4096}) {
      BufReader in(
          Mock{.input = "unix\ndos\r\n\n\r\na\rb\r\r\nlast\r", .step = step},
          capacity);
      EXPECT_THAT(Lines(in),
                  ElementsAre("unix", "dos", "", "", "a\rb\r", "last\r"));
    }
  }
}

TEST_F(ByteStreamTest, ADelimiterMayStraddleReads) {
  for (const size_t step : {1, 2, 3, 4096}) {
    BufReader in(Mock{.input = "a\r\n\r\r\n\r\n\r\n\r\nb;rest", .step = step},
                 4);
    EXPECT_EQ(Finish(in.ReadUntil("\r\n\r\n")).value(), "a\r\n\r\r\n\r\n");
    EXPECT_EQ(Finish(in.ReadUntil("\r\n\r\n")).value(), "\r\n\r\n");
    EXPECT_EQ(Finish(in.ReadUntil("")).status().code(),
              absl::StatusCode::kInvalidArgument);
    EXPECT_EQ(Finish(in.ReadUntil(';')).value(), "b;");
    EXPECT_EQ(Finish(in.ReadUntil(';', SIZE_MAX)).value(), "rest");
    EXPECT_EQ(Finish(in.ReadUntil(';')).value(), "");
  }
}

TEST_F(ByteStreamTest, ALimitCountsTheTextAndNotItsEnding) {
  for (const size_t step : {1, 4096}) {
    BufReader in(Mock{.input = "four\r\nfour--fives\n", .step = step});
    std::string line;
    EXPECT_TRUE(Finish(in.ReadLine(line, 4)).value());
    EXPECT_FALSE(Finish(in.ReadUntil("--", 3)).ok());
    EXPECT_EQ(Finish(in.ReadUntil("--", 4)).value(), "four--");
    EXPECT_EQ(Finish(in.ReadLine(line, 4)).status(),
              absl::ResourceExhaustedError(
                  "a line is longer than the limit of 4 bytes"));
    EXPECT_THAT(Lines(in, 5), ElementsAre("fives"));
  }
}

TEST_F(ByteStreamTest, InputPastALimitIsRefusedWithoutReadingItAll) {
  Mock flood{.input = std::string(1 << 20, 'x'), .ended = false};
  BufReader in(flood, 64);
  std::string line;
  EXPECT_TRUE(
      absl::IsResourceExhausted(Finish(in.ReadLine(line, 1000)).status()));
  EXPECT_TRUE(
      absl::IsResourceExhausted(Finish(in.ReadUntil('\n', 1000)).status()));
  EXPECT_LE(flood.offset, 2000);
  flood.offset = 0;
  EXPECT_TRUE(
      absl::IsResourceExhausted(Finish(ReadToEnd(flood, 10'000)).status()));
  EXPECT_EQ(flood.offset, 10'001);
}

TEST_F(ByteStreamTest, ReadToEndTakesExactlyItsLimit) {
  for (const size_t size : {0, 1, 4096, 100'000}) {
    for (const size_t limit : {size, SIZE_MAX}) {
      Mock file{.input = std::string(size, 'x'), .step = 3000};
      EXPECT_TRUE(Finish(ReadToEnd(file, limit)).value() == file.input);
    }
  }
}

TEST_F(ByteStreamTest, PartialInputSurvivesADropAndAnError) {
  Mock peer{.input = "half a ", .ended = false};
  BufReader in(peer, 4);
  std::string line = "untouched";
  std::array<char, 9> nine{};
  EXPECT_TRUE(IsPendingThenDropped(in.ReadLine(line)));
  EXPECT_TRUE(IsPendingThenDropped(in.ReadUntil('\n')));
  EXPECT_TRUE(IsPendingThenDropped(in.ReadExact(nine)));
  // Memory for a size that is only claimed could not be had.
  EXPECT_TRUE(IsPendingThenDropped(in.ReadExact(SIZE_MAX)));
  peer.error = absl::UnavailableError("reset");
  EXPECT_EQ(Finish(in.ReadLine(line)).status(),
            absl::UnavailableError("reset"));
  EXPECT_EQ(line, "untouched");
  peer.input += "line\n";
  EXPECT_TRUE(Finish(in.ReadLine(line)).value());
  EXPECT_EQ(line, "half a line");
}

TEST_F(ByteStreamTest, ReadExactSaysHowShortTheStreamFell) {
  BufReader in(Mock{.input = "abcdefg", .step = 2});
  std::array<char, 3> three{};
  EXPECT_EQ(Finish(in.ReadExact(0)).value(), "");
  EXPECT_EQ(Finish(in.ReadExact(three)), absl::OkStatus());
  EXPECT_THAT(three, ElementsAre('a', 'b', 'c'));
  EXPECT_EQ(Finish(in.ReadExact(5)).status(),
            absl::OutOfRangeError("the stream ended after 4 of 5 bytes"));
  EXPECT_EQ(Finish(in.ReadExact(4)).value(), "defg");
  EXPECT_TRUE(absl::IsOutOfRange(Finish(in.ReadExact(three))));
}

TEST_F(ByteStreamTest, AParserCanWorkInPlace) {
  BufReader in(Mock{.input = "abcde", .step = 3});
  EXPECT_EQ(Finish(in.Fill()).value(), 3);
  in.Consume(1);
  EXPECT_EQ(Finish(in.Fill()).value(), 2);
  EXPECT_EQ(Finish(in.Fill()).value(), 0);
  EXPECT_EQ(in.buffered(), "bcde");
  EXPECT_DEATH(in.Consume(5), "Fill first");
}

TEST_F(ByteStreamTest, ALargeReadPassesTheBufferByOnlyWhenItIsEmpty) {
  BufReader in(Mock{.input = "abcdefghijklmnop"}, 4);
  std::array<char, 10> buffer{};
  EXPECT_EQ(Finish(in.Read(std::span(buffer).first(1))).value(), 1);
  EXPECT_EQ(Finish(in.Read(buffer)).value(), 3);
  EXPECT_EQ(Finish(in.Read(buffer)).value(), 10);
  EXPECT_EQ(std::string_view(buffer.data(), 10), "efghijklmn");
}

TEST_F(ByteStreamTest, UnreadBytesComeFirst) {
  BufReader in(Mock{.input = "cd\n"}, 4);
  in.Unread("");
  in.Unread("b");
  EXPECT_EQ(Finish(in.Fill()).value(), 3);
  const std::string_view seen = in.buffered();
  in.Consume(2);
  in.Unread(seen.substr(0, 2));
  in.Unread("a long a");
  EXPECT_THAT(Lines(in), ElementsAre("a long abcd"));
}

TEST_F(ByteStreamTest, AWithdrawnReadFreesTheReaderAndAPendingOneDoesNot) {
  Mock peer{.input = "skip", .ended = false};
  BufReader in(peer, 4);
  std::string line;
  auto waiting = in.ReadLine(line);
  EXPECT_TRUE(IsPending(waiting));
  EXPECT_DEATH(IsPendingThenDropped(in.Fill()), "another read was pending");
  Withdraw(waiting);
  peer.input += "pedx\nmore\n";
  EXPECT_EQ(Finish(in.ReadExact(7)).value(), "skipped");
  EXPECT_TRUE(Finish(waiting).value());
  EXPECT_EQ(line, "x");
}

TEST_F(ByteStreamTest, HalvesReuniteOnlyWithEachOther) {
  auto one = Split(VectoredMock{});
  auto other = Split(VectoredMock{});
  const std::string body = "body";
  EXPECT_EQ(Finish(WriteAll(one.writer, {"head ", body})), absl::OkStatus());
  EXPECT_EQ(Reunite(std::move(one.reader), std::move(one.writer)).output,
            "head body");
  EXPECT_DEATH(Reunite(Split(VectoredMock{}).reader, std::move(other.writer)),
               "two streams");
}

TEST(ByteQueue, GrowsByDoublingAndShrinksAgain) {
  internal::ByteQueue queue(64);
  size_t moved = 0;
  for (size_t size = 0; size < 100'000; ++size) {
    const char* const before = queue.view().data();
    queue.MakeRoom()[0] = 'x';
    if (queue.view().data() != before) moved += size;
    queue.Push(1);
  }
  EXPECT_LT(moved, 400'000);
  queue.Pop(99'990);
  EXPECT_EQ(queue.MakeRoom().size(), 54);
  EXPECT_EQ(queue.view(), "xxxxxxxxxx");
}

TEST_F(ByteStreamTest, SmallWritesAreGatheredAndLargeOnesPassInOrder) {
  Mock peer;
  BufWriter out(peer, 8);
  for (const char* piece : {"ab", "cd", "", "efgh"}) {
    EXPECT_EQ(Finish(out.WriteAll(piece)), absl::OkStatus());
  }
  EXPECT_EQ(peer.writes, 0);
  EXPECT_EQ(Finish(out.Write("0123456789")).value(), 10);
  EXPECT_EQ(peer.writes, 2);
  EXPECT_EQ(Finish(out.Write("x")).value(), 1);
  EXPECT_EQ(Finish(out.Flush()), absl::OkStatus());
  EXPECT_EQ(peer.flushed, "abcdefgh0123456789x");
  EXPECT_EQ(Finish(out.WriteAll("y")), absl::OkStatus());
  EXPECT_EQ(Finish(out.Shutdown()), absl::OkStatus());
  EXPECT_EQ(peer.at_shutdown, "abcdefgh0123456789xy");
}

TEST_F(ByteStreamTest, WhatAWriterTookArrivesOnceThroughDropsAndErrors) {
  std::minstd_rand random(1);  // NOLINT(*-random-generator-seed,cert-*)
  Mock peer{.step = 5};
  BufWriter out(peer, 16);
  std::string taken;
  for (int i = 0; i < 2000; ++i) {
    peer.room = random() % 12;
    if (random() % 10 == 0) peer.error = absl::UnavailableError("try again");
    const std::string piece(random() % 24, static_cast<char>('a' + i % 26));
    if (random() % 4 == 0) IsPendingThenDropped(out.Flush());
    auto write = out.Write(piece);
    const Poll<Count> count = PollOnce(write);
    if (count.is_ready()) taken += piece.substr(0, count->value_or(0));
  }
  EXPECT_GT(taken.size(), 2000);
  EXPECT_TRUE(peer.output + std::string(out.buffered()) == taken);
}

TEST_F(ByteStreamTest, PiecesGoOutWholeWhereverAWriteStops) {
  const std::array<std::string_view, 6> pieces = {"",  "abc",   "",
                                                  "d", "efghi", ""};
  for (size_t step = 1; step <= 9; ++step) {
    Mock plain{.step = step};
    VectoredMock vectored{{.step = step}};
    EXPECT_EQ(Finish(WriteAll(plain, pieces)), absl::OkStatus());
    EXPECT_EQ(Finish(WriteAll(vectored, pieces)), absl::OkStatus());
    EXPECT_EQ(plain.output, "abcdefghi");
    EXPECT_EQ(vectored.output, "abcdefghi");
    EXPECT_EQ(vectored.writes == 1, step == 9);
  }
}

TEST_F(ByteStreamTest, AWriterThatTakesNothingIsAnErrorAndNotALoop) {
  Mock broken{.step = 0};
  EXPECT_THAT(Finish(WriteAll(broken, "x")).message(),
              HasSubstr("took no bytes"));
  BufWriter out(broken);
  EXPECT_EQ(Finish(out.WriteAll("x")), absl::OkStatus());
  EXPECT_THAT(Finish(out.Flush()).message(), HasSubstr("took no bytes"));
}

TEST_F(ByteStreamTest, CopyFlushesBeforeItWaitsAndLeavesTheWriterOpen) {
  Mock from{.input = "ping", .ended = false};
  Mock to{.step = 3};
  BufWriter out(to);
  auto copy = Copy(from, out);
  EXPECT_TRUE(IsPending(copy));
  EXPECT_EQ(to.flushed, "ping");
  from.input += std::string(200'000, 'x');
  from.ended = true;
  EXPECT_EQ(Finish(copy).value(), 200'004);
  EXPECT_TRUE(to.flushed == from.input);
  EXPECT_EQ(to.at_shutdown, "open");
}

TEST_F(ByteStreamTest, CopyReportsEitherSidesError) {
  Mock good{.input = "x"};
  Mock bad{.error = absl::DataLossError("bad")};
  EXPECT_EQ(Finish(Copy(bad, good)).status(), absl::DataLossError("bad"));
  bad.error = absl::AbortedError("worse");
  EXPECT_EQ(Finish(Copy(good, bad)).status(), absl::AbortedError("worse"));
}

TEST_F(ByteStreamTest, AStreamLivesUntilItsSecondHalfIsDropped) {
  const auto token = std::make_shared<int>();
  auto [reader, writer] = Split(VectoredMock{{.input = "in", .token = token}});
  EXPECT_EQ(Finish(ReadToEnd(reader, 2)).value(), "in");
  {
    const auto dropped = std::move(reader);
  }
  const std::array<std::string_view, 2> pieces = {"o", "ut"};
  EXPECT_EQ(Finish(WriteAll(writer, pieces)), absl::OkStatus());
  EXPECT_EQ(writer.inner().output, "out");
  EXPECT_EQ(writer.inner().writes, 1);
  EXPECT_EQ(token.use_count(), 2);
  {
    const auto dropped = std::move(writer);
  }
  EXPECT_EQ(token.use_count(), 1);
}

}  // namespace
}  // namespace pollen
