#include "pollen/net/dns/happy_eyeballs.h"

#include <poll.h>
#include <sys/socket.h>

#include <atomic>
#include <cerrno>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/support.h"
#include "pollen/net/dns/test_servers.h"
#include "pollen/pollen.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::dns_testing {
namespace {

using conformance::OpenDescriptors;
using conformance::PollOnce;
using conformance::Until;
using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Winner = absl::StatusOr<std::string>;

// The addresses here are only labels: nothing connects to them.
class HappyEyeballsTest : public conformance::PairingTest {
 protected:
  static constexpr int kHangs = -1;

  Resolver WithHosts(std::string_view hosts) {
    ResolverOptions options = server_.options();
    options.hosts_file = WriteFile("hosts", hosts);
    return Resolver::Create(options).value();
  }

  Async<Winner> Connect(std::string_view text, std::string_view hosts = "") {
    return ConnectToFirst(WithHosts(hosts), text,
                          [this](SocketAddress to) { return Pretend(to); });
  }

  ScriptedServer server_;
  std::map<std::string, int> errors_;  // An address that has none connects.
  std::vector<std::string> tried_;
  std::vector<Instant> times_;
  std::atomic<int> ended_ = 0;

 private:
  Async<Winner> Pretend(SocketAddress to) {
    const std::shared_ptr<void> token = conformance::CountDrop(ended_);
    tried_.push_back(to.host());
    times_.push_back(Now());
    const int error = errors_[to.host()];
    if (error == kHangs) co_await Sleep(absl::InfiniteDuration());
    if (error == 0) co_return to.ToString();
    co_return ErrnoStatus(error, absl::StrCat("connect to ", to));
  }
};
POLLEN_TEST_EVERY_PAIRING(HappyEyeballsTest);

TEST_P(HappyEyeballsTest, AnAddressGoesStraightToConnect) {
  errors_ = {{"10.0.0.2", ECONNREFUSED}};
  EXPECT_EQ(BlockOn(Connect("10.0.0.1:1")).value(), "10.0.0.1:1");
  EXPECT_EQ(BlockOn(Connect("10.0.0.2:1")).status(),
            ErrnoStatus(ECONNREFUSED, "connect to 10.0.0.2:1"));
}

TEST_P(HappyEyeballsTest, LocalhostTriesIpv4AndThenIpv6) {
  errors_ = {{"127.0.0.1", ECONNREFUSED}};
  EXPECT_EQ(BlockOn(Connect("localhost:1")).value(), "[::1]:1");
  EXPECT_THAT(tried_, ElementsAre("127.0.0.1", "::1"));
}

TEST_P(HappyEyeballsTest, WithoutAnAddressNothingIsTried) {
  server_.Set("A a.test", {.code = ScriptedServer::kNoName});
  EXPECT_EQ(BlockOn(Connect("a.test:1")).status(),
            absl::NotFoundError("resolve a.test: no such name"));
  EXPECT_TRUE(absl::IsInvalidArgument(BlockOn(Connect("a.test")).status()));
  EXPECT_THAT(tried_, IsEmpty());
}

TEST_P(HappyEyeballsTest, FamiliesTakeTurnsAndAFailureStartsTheNextAtOnce) {
  errors_ = {{"fd00::1", ENETUNREACH},
             {"10.0.0.1", ETIMEDOUT},
             {"fd00::2", ECONNREFUSED},
             {"10.0.0.2", EHOSTUNREACH}};
  const auto test = [&]() -> Async<void> {
    Async<Winner> race = Connect("db:1",
                                 "10.0.0.1 db\n10.0.0.2 db\n10.0.0.3 db\n"
                                 "10.0.0.4 db\nfd00::1 db\nfd00::2 db");
    // One poll leaves no room for a timer.
    EXPECT_TRUE(co_await PollOnce(race));
  };
  BlockOn(test());
  EXPECT_THAT(tried_, ElementsAre("fd00::1", "10.0.0.1", "fd00::2", "10.0.0.2",
                                  "10.0.0.3"));
}

TEST_P(HappyEyeballsTest, TheErrorNamesEveryAddressAndKeepsTheMostTelling) {
  errors_ = {{"fd00::1", ENETUNREACH},
             {"10.0.0.1", ECONNREFUSED},
             {"10.0.0.2", EHOSTUNREACH}};
  const absl::Status error =
      BlockOn(Connect("db:1", "10.0.0.1 db\n10.0.0.2 db\nfd00::1 db")).status();
  EXPECT_EQ(error.message(),
            "connect to db:1: [fd00::1]:1: Network is unreachable; 10.0.0.1:1: "
            "Connection refused; 10.0.0.2:1: No route to host");
  EXPECT_EQ(ErrnoOf(error), ECONNREFUSED);
  EXPECT_TRUE(absl::IsUnavailable(error));

  server_.Set("A a.test", {.code = ScriptedServer::kServerFailure});
  server_.Set("AAAA a.test", {{"fd00::1"}});
  EXPECT_EQ(BlockOn(Connect("a.test:1")).status().message(),
            "connect to a.test:1: [fd00::1]:1: Network is unreachable; IPv4 "
            "lookup: the DNS server reported a failure");
}

// The black hole below waits out the same delay on every pairing.
using HappyEyeballsDelayTest = HappyEyeballsTest;
INSTANTIATE_TEST_SUITE_P(, HappyEyeballsDelayTest,
                         testing::Values(conformance::EveryPairing().front()),
                         testing::PrintToStringParamName());

TEST_P(HappyEyeballsDelayTest, ASlowAttemptIsOvertakenAndDropped) {
  errors_ = {{"fd00::1", kHangs}};
  const auto test = [&]() -> Async<void> {
    const Instant start = Now();
    Async<Winner> race = Connect("db:1", "10.0.0.1 db\nfd00::1 db");
    const Winner winner =
        co_await PollFn([&](Context& cx) { return race.poll(cx); });
    EXPECT_EQ(ended_, 2);
    EXPECT_EQ(winner.value(), "10.0.0.1:1");
    EXPECT_GE(times_.back() - start, absl::Milliseconds(250));
  };
  BlockOn(test());
}

TEST_P(HappyEyeballsTest, AnUnansweredFamilyDoesNotHoldUpTheOther) {
  server_.Set("A four.test", {{"10.0.0.1"}});
  server_.Set("AAAA six.test", {{"fd00::1"}});
  const auto test = [&]() -> Async<void> {
    const int before = OpenDescriptors();
    const Instant start = Now();
    EXPECT_EQ((co_await Connect("four.test:1")).value(), "10.0.0.1:1");
    EXPECT_GE(times_.back() - start, absl::Milliseconds(50));
    EXPECT_EQ((co_await Connect("six.test:1")).value(), "[fd00::1]:1");
    co_await Until([&] { return OpenDescriptors() == before; });
  };
  BlockOn(test());
}

TEST_P(HappyEyeballsTest, ALateAnswerJoinsTheRace) {
  errors_ = {{"fd00::1", ENETUNREACH}};
  server_.Set("AAAA a.test", {{"fd00::1"}});
  const auto test = [&]() -> Async<void> {
    JoinHandle<Winner> race = Spawn(Connect("a.test:1"));
    co_await Until([&] { return ended_ == 1; });
    server_.Set("A a.test", {{"10.0.0.1"}});
    EXPECT_EQ((co_await race).value(), "10.0.0.1:1");
  };
  BlockOn(test());
}

TEST_P(HappyEyeballsTest, DroppingItEndsTheAttemptsAndTheLookup) {
  errors_ = {{"fd00::1", kHangs}};
  server_.Set("AAAA a.test", {{"fd00::1"}});
  const auto test = [&]() -> Async<void> {
    const int before = OpenDescriptors();
    co_await Select(Connect("a.test:1"),
                    Until([&] { return !tried_.empty(); }));
    EXPECT_EQ(ended_, 1);
    co_await Until([&] { return OpenDescriptors() == before; });
  };
  BlockOn(test());
}

TEST_P(HappyEyeballsTest, GetsPastARealBlackHole) {
  // A listener whose queue is full ignores handshakes.
  BoundSocket hole = BindLoopback(SOCK_STREAM, "::1");
  if (!hole.descriptor) hole = BindLoopback(SOCK_STREAM);
  ASSERT_EQ(::listen(hole.descriptor.get(), 0), 0);
  const BoundSocket refuser = BindLoopback(SOCK_STREAM);
  const auto test = [&]() -> Async<void> {
    const auto filler = co_await TcpStream::Connect(hole.address);
    co_await Until([&] {
      pollfd queue{.fd = hole.descriptor.get(), .events = POLLIN, .revents = 0};
      return ::poll(&queue, 1, 0) == 1;
    });
    const TcpListener listener = co_await conformance::Listen();
    std::map<std::string, SocketAddress> real = {
        {"fd00::1", hole.address},
        {"10.0.0.1", refuser.address},
        {"10.0.0.2", listener.local_address()}};
    const Resolver resolver = WithHosts("fd00::1 db\n10.0.0.1 db\n10.0.0.2 db");
    const auto connect = [&](SocketAddress to) {
      return TcpStream::Connect(real[to.host()]);
    };
    const int before = OpenDescriptors();
    const absl::StatusOr<TcpStream> stream =
        co_await ConnectToFirst(resolver, "db:1", connect);
    EXPECT_EQ(stream.value().peer_address(), listener.local_address());
    co_await Until([&] { return OpenDescriptors() == before + 1; });
  };
  BlockOn(test());
}

}  // namespace
}  // namespace pollen::dns_testing
