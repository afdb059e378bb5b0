// Runs the real program on every pairing, against plain blocking sockets.

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iterator>
#include <memory>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/child_process.h"
#include "pollen/bench/echo_server.h"
#include "pollen/bench/resources.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/support.h"
#include "pollen/examples/common/testing.h"
#include "pollen/pollen.h"

namespace pollen {
namespace {

using conformance::Eventually;
using conformance::Pattern;
using conformance::Peer;
using examples::kMemoryIsOwn;
using examples::Running;
using examples::Wire;
using ::testing::HasSubstr;

constexpr const char* kEcho = "examples/echo/echo";

class EchoExample
    : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  void SetUp() override {
    const auto& [executor, reactor] = GetParam();
    if (const auto runtime =
            MakeRuntime({.executor = executor, .reactor = reactor});
        !runtime.ok()) {
      GTEST_SKIP() << runtime.status();
    }
    server_ = std::make_unique<bench::EchoServer>(
        bench::StartEchoServer({kEcho, "--pollen_executor=" + executor,
                                "--pollen_reactor=" + reactor,
                                "--pollen_threads=2"})
            .value());
    address_ = SocketAddress::Parse("127.0.0.1", server_->port).value();
    first_ = std::make_unique<Peer>(address_);
    ExpectEcho(*first_);
  }

  static void ExpectEcho(Peer& peer) {
    peer.Send("ping");
    ASSERT_EQ(peer.Receive(4), "ping");
  }

  std::vector<Peer> ConnectMany(int count) const {
    std::vector<Peer> peers;
    peers.reserve(count);
    for (int i = 0; i < count; ++i) peers.emplace_back(address_);
    return peers;
  }

  pid_t pid() const { return server_->process.pid(); }
  int64_t Memory() const { return bench::ResidentBytes(pid()).value(); }
  int64_t Descriptors() const {
    return std::distance(std::filesystem::directory_iterator(
                             absl::StrCat("/proc/", pid(), "/fd")),
                         {});
  }

  void ExpectNoSpin() const {
    const absl::Duration before = bench::CpuTime(pid()).value();
    absl::SleepFor(absl::Milliseconds(200));
    EXPECT_LT(bench::CpuTime(pid()).value() - before, absl::Milliseconds(60));
  }

  std::unique_ptr<bench::EchoServer> server_;
  SocketAddress address_;
  std::unique_ptr<Peer> first_;
};

TEST_P(EchoExample, ReturnsEveryByteThroughAHalfClose) {
  const std::string bytes = Pattern(8 << 20);
  std::thread writer([&] {
    first_->Send(bytes);
    first_->ShutdownWrite();
  });
  EXPECT_TRUE(first_->Receive(bytes.size() + 1) == bytes);
  writer.join();
}

TEST_P(EchoExample, SurvivesResetsWithoutLeaking) {
  const int64_t before = Descriptors();
  for (int i = 0; i < 300; ++i) {
    Peer peer(address_);
    if (i % 2 == 0) ExpectEcho(peer);
    if (i % 3 == 0) peer.Send("last");
    if (i % 50 == 0) peer.Flood();
    peer.Reset();
  }
  Peer last(address_);
  ExpectEcho(last);
  last.Close();
  // A reactor may open a few of its own the first time that a worker is used.
  EXPECT_TRUE(Eventually([&] { return Descriptors() <= before + 4; }))
      << Descriptors();
  ExpectEcho(*first_);
}

TEST_P(EchoExample, RidesOutAFullDescriptorTable) {
  const auto room = static_cast<rlim_t>(Descriptors() + 20);
  const rlimit limit{.rlim_cur = room, .rlim_max = room};
  ASSERT_EQ(prlimit(pid(), RLIMIT_NOFILE, &limit, nullptr), 0);
  std::vector<Peer> crowd = ConnectMany(60);
  EXPECT_TRUE(Eventually(
      [&] { return std::cmp_greater_equal(Descriptors() + 4, room); }));
  ExpectNoSpin();
  ExpectEcho(*first_);
  crowd.clear();
  EXPECT_TRUE(
      Eventually([&] { return std::cmp_less(Descriptors() + 10, room); }));
  Peer late(address_);
  ExpectEcho(late);
}

TEST_P(EchoExample, HoldsTenThousandConnections) {
  constexpr int kCount = 10'000;
  if (bench::RaiseDescriptorLimit() < kCount + 100) {
    GTEST_SKIP() << "too few descriptors";
  }
  const int64_t before = Memory();
  std::vector<Peer> peers = ConnectMany(kCount);
  for (Peer& peer : peers) peer.Send("ping");
  for (Peer& peer : peers) ASSERT_EQ(peer.Receive(4), "ping");
  if (kMemoryIsOwn) {
    EXPECT_LT((Memory() - before) / kCount, 2000);
  }
  for (Peer& peer : peers) peer.Reset();
}

TEST_P(EchoExample, StaysSmallAndResponsiveBesidePeersThatFloodAndNeverRead) {
  const int64_t before = Memory();
  std::vector<Peer> flooders = ConnectMany(12);
  for (Peer& flooder : flooders) ExpectEcho(flooder);
  int quiet_rounds = 0;
  EXPECT_TRUE(Eventually([&] {
    size_t taken = 0;
    for (Peer& flooder : flooders) taken += flooder.Flood();
    ExpectEcho(*first_);
    quiet_rounds = taken == 0 ? quiet_rounds + 1 : 0;
    return quiet_rounds == 50;
  }));
  ExpectNoSpin();
  if (kMemoryIsOwn) {
    EXPECT_LT(Memory() - before, 20 << 20);
  }
}

INSTANTIATE_TEST_SUITE_P(
    Pairings, EchoExample,
    ::testing::Combine(::testing::ValuesIn(ExecutorNames()),
                       ::testing::ValuesIn(ReactorNames())),
    [](const auto& test) {
      return std::get<0>(test.param) + "_" + std::get<1>(test.param);
    });

// Leaves the server in the middle of a write. Gives how much it sent.
size_t Clog(Wire& peer) {
  const std::string bytes(1 << 20, 'x');
  size_t sent = 0;
  for (int quiet_rounds = 0; quiet_rounds < 5; ++quiet_rounds) {
    while (const size_t taken = peer.Offer(bytes)) {
      sent += taken;
      quiet_rounds = 0;
    }
    absl::SleepFor(absl::Milliseconds(2));
  }
  EXPECT_TRUE(peer.HasInput(conformance::kHang));
  return sent;
}

using EchoDrain = conformance::PairingTest;
POLLEN_TEST_EVERY_PAIRING(EchoDrain);

TEST_P(EchoDrain, ClosesIdlePeersAndFinishesWithBusyOnes) {
  Running server({kEcho}, GetParam());
  Wire idle(server.port());
  Wire busy(server.port());
  const size_t sent = Clog(busy);
  busy.ShutdownWrite();
  server.Signal();
  EXPECT_EQ(idle.Receive(), "<end>");
  EXPECT_TRUE(busy.Receive() == std::string(sent, 'x') + "<end>");
  server.ExpectCleanExit();
}

TEST_P(EchoDrain, ServesThoseThatWereWaitingToBeAccepted) {
  Running server({kEcho}, GetParam());
  ASSERT_EQ(kill(server.pid(), SIGSTOP), 0);
  ASSERT_EQ(waitpid(server.pid(), nullptr, WUNTRACED), server.pid());
  std::vector<Wire> clients;
  for (int i = 0; i < 100; ++i) {
    clients.emplace_back(server.port()).Send("ping");
    clients.back().ShutdownWrite();
  }
  ASSERT_EQ(kill(server.pid(), SIGTERM), 0);
  ASSERT_EQ(kill(server.pid(), SIGCONT), 0);
  for (Wire& client : clients) ASSERT_EQ(client.Receive(), "ping<end>");
  server.ExpectCleanExit();
}

// Input to a closed socket resets it, and its kernel drops what is unsent.
TEST(EchoSignals, SpareAPeerThatHasNotYetReceivedEverything) {
  Running server({kEcho});
  Wire slow(server.port());
  slow.ShrinkWindow();
  const std::string bytes = Pattern(256 << 10);
  slow.Send(bytes);
  Wire idle(server.port());
  idle.Send("x");
  ASSERT_EQ(idle.Receive(1), "x");
  server.Signal();
  EXPECT_EQ(idle.Receive(), "<end>");
  absl::SleepFor(absl::Milliseconds(250));  // Time to close it wrongly.
  slow.Send("more");
  slow.ShutdownWrite();
  EXPECT_TRUE(slow.Receive() == bytes + "more<end>");
  server.ExpectCleanExit();
}

TEST(EchoSignals, AreCaughtOnceTheListeningLineIsOut) {
  for (const int number : {SIGTERM, SIGINT}) {
    Running server({kEcho});
    server.Signal(number);
    server.ExpectCleanExit();
  }
}

TEST(EchoSignals, LeaveAStragglerOnlyTheGrace) {
  Running server({kEcho, "--grace=0.05"});
  Wire straggler(server.port());
  Clog(straggler);
  server.Signal();
  server.ExpectCleanExit();
}

TEST(EchoSignals, EndTheGraceTheSecondTime) {
  Running server({kEcho});
  Wire straggler(server.port());
  Clog(straggler);
  server.Signal();
  server.Signal();
  server.ExpectCleanExit();
}

TEST(EchoFlags, BadOnesEndTheProgramWithTheirCause) {
  for (const auto& [flag, cause] :
       {std::pair{"--pollen_reactor=iocp", "the choices are"},
        {"--host=nowhere", "the host must be"},
        {"--port=70000", "0 to 65535"},
        {"--grace=-1s", "a length of time"},
        {"7000", "unexpected argument"}}) {
    EXPECT_EXIT(examples::Become({kEcho, flag}), ::testing::ExitedWithCode(1),
                HasSubstr(cause));
  }
}

}  // namespace
}  // namespace pollen
