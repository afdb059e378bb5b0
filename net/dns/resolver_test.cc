#include "pollen/net/dns/resolver.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/child_process.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/programs.h"
#include "pollen/conformance/support.h"
#include "pollen/net/dns/test_servers.h"
#include "pollen/pollen.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::dns_testing {
namespace {

using conformance::Eventually;
using conformance::OpenDescriptors;
using conformance::Until;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using Addresses = absl::StatusOr<std::vector<SocketAddress>>;

std::string Show(const Addresses& result) {
  if (result.ok()) return absl::StrJoin(*result, " ");
  return result.status().ToString(absl::StatusToStringMode::kWithNoExtraData);
}

class ResolverTest : public conformance::PairingTest {
 protected:
  void Use(ResolverOptions options) {
    resolver_ = Resolver::Create(std::move(options)).value();
  }
  const Resolver& resolver() const { return resolver_; }
  std::string Find(std::string_view text) {
    return Show(BlockOn(resolver_.Resolve(text)));
  }

  ScriptedServer server_;

 private:
  Resolver resolver_ = Resolver::Create(server_.options()).value();
};
POLLEN_TEST_EVERY_PAIRING(ResolverTest);

TEST_P(ResolverTest, AddressesAndLocalhostNeedNoDescriptor) {
  const auto find = [](std::string_view text) -> Async<std::string> {
    const conformance::FullDescriptorTable full;
    co_return Show(co_await Resolve(text));
  };
  EXPECT_EQ(BlockOn(find(" 10.1.2.3:80\n")), "10.1.2.3:80");
  EXPECT_EQ(BlockOn(find("[FE80::1%7]:0")), "[fe80::1%7]:0");
  EXPECT_EQ(BlockOn(find("LocalHost.:5")), "127.0.0.1:5 [::1]:5");
  EXPECT_EQ(Show(BlockOn(Resolve("::1", 80))), "[::1]:80");
}

TEST_P(ResolverTest, NamesUnderLocalhostReachNoServer) {
  EXPECT_EQ(Find("app.LOCALHOST.:1"), "127.0.0.1:1 [::1]:1");
  EXPECT_THAT(server_.questions(), IsEmpty());
}

TEST_P(ResolverTest, RefusesBadTextWithoutAQuery) {
  const std::string label(63, 'a');
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "no port"},
      {"a.test", "no port"},
      {":80", "no host"},
      {"a.test:65536", "0 to 65535"},
      {"a.test:http", "0 to 65535"},
      {"::1:80", "brackets"},
      {"[a.test]:80", "must be an IPv4 or IPv6"},
      {std::string("a\0.test:1", 9), "NUL"},
      {".:1", "1 to 63"},
      {"a..test:1", "1 to 63"},
      {label + "a.test:1", "1 to 63"},
      {absl::StrJoin({label, label, label, label.substr(1)}, ".") + ":1",
       "253"},
      {std::string(1 << 20, 'a') + ":1", "253"},
      {"a b.test:1", "only letters"},
      {"b\xc3\xbc.test:1", "xn--"},
      {"999.1.1.1:1", "four numbers"},
      {"1.2.3:1", "four numbers"},
      {"010.1.1.1:1", "four numbers"},
      {"0x7f.1:1", "four numbers"},
      {"2130706433:1", "four numbers"}};
  for (const auto& [text, reason] : cases) {
    EXPECT_THAT(Find(text),
                AllOf(StartsWith("INVALID_ARGUMENT"), HasSubstr(reason)));
  }
  EXPECT_THAT(Show(BlockOn(resolver().Resolve("a.test", -1))),
              HasSubstr("0 to 65535"));
  EXPECT_THAT(server_.questions(), IsEmpty());
}

TEST(Resolver, NamesABadOption) {
  const auto fault = [](ResolverOptions options) {
    return Resolver::Create(std::move(options)).status().ToString();
  };
  EXPECT_EQ(fault({.servers = {"127.0.0.1", "::1", "[::1]:5353"}}), "OK");
  EXPECT_THAT(fault({.servers = {"dns.test"}}), HasSubstr("\"dns.test\""));
  EXPECT_THAT(fault({.servers = {"127.0.0.1:0"}}), HasSubstr("1 to 65535"));
  EXPECT_THAT(fault({.hosts_file = "/no/hosts"}),
              HasSubstr("/no/hosts: No such file"));
  EXPECT_THAT(fault({.resolv_conf = "/"}), HasSubstr("directory"));
  EXPECT_THAT(fault({.search_domains = {{"a..b"}}}), HasSubstr("\"a..b\""));
  EXPECT_THAT(fault({.timeout = absl::ZeroDuration()}), HasSubstr("timeout"));
  EXPECT_THAT(fault({.tries = 0}), HasSubstr("tries"));
  EXPECT_THAT(fault({.max_in_flight = 0}), HasSubstr("max_in_flight"));
}

TEST_P(ResolverTest, TheHostsFileComesFirstAndMayChange) {
  ResolverOptions options = server_.options();
  options.hosts_file = WriteFile("hosts",
                                 "# 10.0.0.9 web\n"
                                 "10.0.0.1\tWeb shared # db\r\n"
                                 "nonsense web\n"
                                 "10.0.0.2 db shared db\n"
                                 "fd00::2 db");
  Use(options);
  EXPECT_EQ(Find("WEB.:1"), "10.0.0.1:1");
  EXPECT_EQ(Find("db:1"), "10.0.0.2:1 [fd00::2]:1");
  EXPECT_EQ(Find("shared:1"), "10.0.0.1:1 10.0.0.2:1");
  WriteFile("hosts", "10.0.0.3 web\n");
  EXPECT_EQ(Find("web:1"), "10.0.0.3:1");
  WriteFile("hosts",
            "\xEF\xBB\xBF"  // A byte order mark.
            "10.0.0.4 web\n");
  server_.Set("A web", {.code = ScriptedServer::kNoName});
  EXPECT_EQ(Find("web:1"), "10.0.0.4:1");
  EXPECT_THAT(server_.questions(), IsEmpty());
}

TEST_P(ResolverTest, BothFamiliesComeFromOneSearchDomain) {
  ResolverOptions options = server_.options();
  options.search_domains = {"one.test", "two.test."};
  Use(options);
  server_.Set("A db.one.test", {{"10.0.0.1"}});
  server_.Set("AAAA db.one.test", {});
  server_.Set("A db.two.test", {{"10.0.0.2"}});
  server_.Set("AAAA db.two.test", {{"fd00::2"}});
  EXPECT_EQ(Find("db:1"), "10.0.0.1:1");

  // A failure ends the search, as the first domain may have the name.
  server_.Set("A db.one.test", {.code = ScriptedServer::kServerFailure});
  EXPECT_EQ(Find("db:1"),
            "UNAVAILABLE: resolve db: the DNS server reported a failure");
}

TEST_P(ResolverTest, SearchesAsResolvConfSaysThoughAaaaIsIgnored) {
  ResolverOptions options = server_.options();
  options.search_domains.reset();
  options.resolv_conf =
      WriteFile("resolv", "domain old\nsearch one ; two\noptions ndots:2\n");
  Use(options);
  for (const char* name : {"a.b.one", "a.b", "a.b.c", "a.b.c.one"}) {
    server_.Set(absl::StrCat("A ", name), {.code = ScriptedServer::kNoName});
    if (name != std::string_view("a.b.one")) {
      server_.Set(absl::StrCat("AAAA ", name),
                  {.code = ScriptedServer::kNoName});
    }
  }
  for (const char* text : {"a.b:1", "a.b.c:1", "a.b.:1"}) {
    EXPECT_THAT(Find(text), StartsWith("NOT_FOUND"));
  }
  std::vector<std::string> asked = server_.questions();
  std::erase_if(asked, [](auto& text) { return text.starts_with("AAAA"); });
  EXPECT_THAT(asked, ElementsAre("A a.b.one", "A a.b", "A a.b.c", "A a.b.c.one",
                                 "A a.b"));
}

TEST_P(ResolverTest, UsesTcpIfResolvConfSaysSo) {
  const auto test = [&]() -> Async<void> {
    TcpListener listener = co_await conformance::Listen();
    // So that a query by UDP would reach nobody else.
    const auto udp = co_await UdpSocket::Bind(listener.local_address());
    ResolverOptions options = OptionsFor(listener.local_address());
    options.resolv_conf = WriteFile("resolv", "options use-vc\n");
    Use(options);
    const auto lookup = Spawn(resolver().Resolve("a.test:1"));
    EXPECT_TRUE((co_await Timeout(conformance::kHang, listener.Accept())).ok());
  };
  BlockOn(test());
}

TEST_P(ResolverTest, OneFamilyIsEnough) {
  server_.Set("A a.test", {{"10.0.0.2", "10.0.0.1"}});
  server_.Set("AAAA a.test", {.code = ScriptedServer::kServerFailure});
  EXPECT_EQ(Find("a.test:1"), "10.0.0.2:1 10.0.0.1:1");
}

TEST_P(ResolverTest, ASilentServerTimesOut) {
  ResolverOptions options = server_.options();
  options.timeout = absl::Milliseconds(1);
  options.tries = 1;
  Use(options);
  EXPECT_EQ(
      Find("a.test:1"),
      "DEADLINE_EXCEEDED: resolve a.test: no DNS server answered in time");
  EXPECT_TRUE(Eventually([&] { return server_.questions().size() == 2; }));
}

TEST_P(ResolverTest, PassesOverAServerThatIsDown) {
  // It keeps the port, but takes datagrams only from its peer.
  const BoundSocket down = BindLoopback(SOCK_DGRAM);
  const RawAddress peer = server_.address().ToRaw();
  ASSERT_EQ(::connect(down.descriptor.get(), peer.get(), peer.size), 0);
  ResolverOptions options = OptionsFor(down.address);
  Use(options);
  EXPECT_EQ(Find("a.test:1"),
            "UNAVAILABLE: resolve a.test: no DNS server can be reached");

  options.servers.push_back(server_.address().ToString());
  Use(options);
  server_.Set("A a.test", {{"10.0.0.1"}});
  server_.Set("AAAA a.test", {});
  EXPECT_EQ(Find("a.test:1"), "10.0.0.1:1");
}

TEST_P(ResolverTest, SaysWhenDescriptorsHaveRunOut) {
  const auto find = [&]() -> Async<Addresses> {
    const conformance::FullDescriptorTable full;
    co_return co_await resolver().Resolve("a.test:1");
  };
  EXPECT_EQ(ErrnoOf(BlockOn(find()).status()), EMFILE);
}

TEST_P(ResolverTest, DroppingALookupClosesItsSocketsAndNoOthers) {
  const auto test = [&]() -> Async<void> {
    const int before = OpenDescriptors();
    JoinHandle<Addresses> kept = Spawn(resolver().Resolve("kept.test:1"));
    {
      const auto dropped = Spawn(resolver().Resolve("dropped.test:1"));
      co_await Until([&] { return server_.questions().size() == 4; });
      EXPECT_GT(OpenDescriptors(), before);
    }
    server_.Set("A kept.test", {{"10.0.0.1"}});
    server_.Set("AAAA kept.test", {});
    EXPECT_EQ(Show(co_await kept), "10.0.0.1:1");
    co_await Until([&] { return OpenDescriptors() == before; });
    EXPECT_EQ(server_.questions().size(), 4U);
  };
  BlockOn(test());
}

TEST_P(ResolverTest, LookupsWaitInLineAndADroppedOneMakesRoom) {
  ResolverOptions options = server_.options();
  options.max_in_flight = 1;
  options.hosts_file = WriteFile("hosts", "10.0.0.1 listed");
  Use(options);
  server_.Set("A second", {{"10.0.0.2"}});
  server_.Set("AAAA second", {});
  const auto test = [&]() -> Async<void> {
    JoinHandle<Addresses> first = Spawn(resolver().Resolve("first:1"));
    co_await Until([&] { return server_.questions().size() == 2; });
    const int before = OpenDescriptors();
    Async<Addresses> second = resolver().Resolve("second:1");
    EXPECT_FALSE(co_await conformance::PollOnce(second));
    // The first may only now be duplicating its socket.
    EXPECT_LE(OpenDescriptors(), before + 1);
    EXPECT_EQ(Show(co_await resolver().Resolve("listed:1")), "10.0.0.1:1");
    first.Cancel();
    EXPECT_EQ(Show(co_await std::move(second)), "10.0.0.2:1");
  };
  BlockOn(test());
}

TEST_P(ResolverTest, LookupsInOneRuntimeDoNotHoldUpAnother) {
  ResolverOptions options = server_.options();
  options.max_in_flight = 1;
  Use(options);
  server_.Set("A second", {{"10.0.0.2"}});
  server_.Set("AAAA second", {});
  const auto start = [&]() -> Async<void> {
    Spawn(resolver().Resolve("first:1")).Detach();
    co_await Until([&] { return server_.questions().size() == 2; });
  };
  Runtime other = NewRuntime();
  other.BlockOn(start());
  EXPECT_EQ(Show(BlockOn(
                Timeout(conformance::kHang, resolver().Resolve("second:1")))),
            "10.0.0.2:1");
}

TEST_P(ResolverTest, AWithdrawnLookupMakesRoomAndGoesOnLater) {
  ResolverOptions options = server_.options();
  options.max_in_flight = 1;
  Use(options);
  server_.Set("A second", {{"10.0.0.2"}});
  server_.Set("AAAA second", {});
  const auto test = [&]() -> Async<void> {
    Async<Addresses> first = resolver().Resolve("first:1");
    EXPECT_FALSE(co_await conformance::PollOnce(first));
    first.withdraw();
    EXPECT_EQ(Show(co_await Timeout(conformance::kHang,
                                    resolver().Resolve("second:1"))),
              "10.0.0.2:1");

    // Once polled, it counts again.
    EXPECT_FALSE(co_await conformance::PollOnce(first));
    const int before = OpenDescriptors();
    Async<Addresses> third = resolver().Resolve("third:1");
    EXPECT_FALSE(co_await conformance::PollOnce(third));
    EXPECT_LE(OpenDescriptors(), before);

    server_.Set("A first", {{"10.0.0.1"}});
    server_.Set("AAAA first", {});
    EXPECT_EQ(Show(co_await std::move(first)), "10.0.0.1:1");
  };
  BlockOn(test());
}

TEST_P(ResolverTest, AStuckLookupOutlivesItsResolverButNotItsRuntime) {
  const auto start = [&]() -> Async<void> {
    Spawn(Resolver::Create(server_.options())->Resolve(std::string(40, 'a'), 1))
        .Detach();
    co_await Until([&] { return server_.questions().size() == 2; });
  };
  EndRuntime();
  const int before = OpenDescriptors();
  NewRuntime().BlockOn(start());
  EXPECT_EQ(OpenDescriptors(), before);
  EXPECT_THAT(server_.questions(),
              testing::Contains("A " + std::string(40, 'a')));
}

class DnsmasqTest : public ResolverTest {
 protected:
  static constexpr int kMany = 120;  // Too many addresses for one datagram.

  void SetUp() override {
    ResolverTest::SetUp();
    POLLEN_REQUIRE_PROGRAM(const std::string dnsmasq, "dnsmasq");
    // It cannot choose its own port, and another program may take this one.
    for (int i = 0; i < 10; ++i) {
      const SocketAddress address = BindLoopback(SOCK_STREAM).address;
      child_.emplace(
          bench::ChildProcess::Start(CommandFor(dnsmasq, address)).value());
      for (auto line = child_->ReadLine(); line.ok();
           line = child_->ReadLine()) {
        if (!absl::StrContains(*line, "started")) continue;
        options_ = OptionsFor(address);
        options_.timeout.reset();
        return Use(options_);
      }
    }
    FAIL() << "dnsmasq did not start";
  }

  static bench::Command CommandFor(const std::string& dnsmasq,
                                   const SocketAddress& address) {
    bench::Command command = {"sh",
                              "-c",
                              R"(exec "$0" "$@" 2>&1)",
                              dnsmasq,
                              "--no-daemon",
                              "--log-facility=-",
                              "--conf-file=/dev/null",
                              "--no-resolv",
                              "--no-hosts",
                              "--bind-interfaces",
                              "--listen-address=127.0.0.1",
                              absl::StrCat("--port=", address.port()),
                              "--local=/test/",
                              "--host-record=both.test,10.0.0.1,fd00::1",
                              "--host-record=six.test,fd00::6",
                              "--cname=alias.test,both.test",
                              "--txt-record=text.test,hello",
                              "--address=/any.test/10.0.0.7"};
    for (int i = 0; i < kMany; ++i) {
      command.push_back(absl::StrCat("--host-record=many.test,10.1.0.", i));
    }
    return command;
  }

  ResolverOptions options_;

 private:
  std::optional<bench::ChildProcess> child_;
};
POLLEN_TEST_EVERY_PAIRING(DnsmasqTest);

TEST_P(DnsmasqTest, ResolvesOrdinarySpellings) {
  EXPECT_EQ(Find("both.test:80"), "10.0.0.1:80 [fd00::1]:80");
  EXPECT_EQ(Find("\tALIAS.Test.:0 "), "10.0.0.1:0 [fd00::1]:0");
  EXPECT_EQ(Show(BlockOn(resolver().Resolve(" six.test\n", 65535))),
            "[fd00::6]:65535");
  const std::string label(63, 'a');
  const std::string longest =
      absl::StrJoin({label, label, label, label.substr(11)}, ".") + ".any.test";
  ASSERT_EQ(longest.size(), 253U);
  EXPECT_EQ(Find(longest + ".:65535"), "10.0.0.7:65535");
}

TEST_P(DnsmasqTest, TellsFailuresApart) {
  EXPECT_EQ(Find("none.test:1"), "NOT_FOUND: resolve none.test: no such name");
  EXPECT_EQ(Find("text.test:1"),
            "NOT_FOUND: resolve text.test: the name has no address");
  EXPECT_THAT(Find("a.invalid:1"),
              StartsWith("PERMISSION_DENIED: resolve a.invalid: "));

  // That it then refuses the bare name says less.
  options_.search_domains = {"other.test", "test"};
  Use(options_);
  EXPECT_EQ(Find("none:1"), "NOT_FOUND: resolve none: no such name");
  EXPECT_EQ(Find("six:1"), "[fd00::6]:1");
}

TEST_P(DnsmasqTest, FetchesATruncatedAnswerOverTcp) {
  const Addresses many = BlockOn(resolver().Resolve("many.test:1"));
  ASSERT_TRUE(many.ok()) << many.status();
  EXPECT_EQ(many->size(), size_t{kMany});
}

TEST_P(DnsmasqTest, ServesABurstFromManyTasks) {
  constexpr int kLookups = 150;  // More than may be in flight.
  const auto test = [&]() -> Async<void> {
    std::vector<JoinHandle<Addresses>> lookups;
    lookups.reserve(kLookups);
    for (int i = 0; i < kLookups; ++i) {
      lookups.push_back(
          Spawn(resolver().Resolve(absl::StrCat("n", i, ".any.test"), i)));
    }
    for (int i = 0; i < kLookups; ++i) {
      EXPECT_EQ(Show(co_await lookups[i]), absl::StrCat("10.0.0.7:", i));
    }
  };
  BlockOn(test());
}

}  // namespace
}  // namespace pollen::dns_testing
