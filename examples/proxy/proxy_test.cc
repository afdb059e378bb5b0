// Runs the real program between curl or openssl and nginx, and between plain
// sockets where a test must decide each step.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/child_process.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/programs.h"
#include "pollen/conformance/support.h"
#include "pollen/examples/common/testing.h"
#include "pollen/net/tls/test_certificates.h"

namespace {

using examples::Output;
using examples::Running;
using examples::Wire;
using pollen::bench::ChildProcess;
using pollen::bench::Command;
using pollen::conformance::Eventually;
using pollen::conformance::Pattern;
using ::testing::HasSubstr;

constexpr const char* kProxy = "examples/proxy/proxy";

// In a directory that holds the test certificates.
std::string Path(const std::string& name) {
  static const std::string directory = [] {
    std::string path = absl::StrCat(::testing::TempDir(), "proxy", getpid());
    std::filesystem::create_directory(path);
    EXPECT_EQ(pollen::TestCertificates::Make().WriteTo(path), absl::OkStatus());
    return path;
  }();
  return directory + "/" + name;
}

Command ProxyTo(const Wire& upstream, Command flags = {}) {
  flags.insert(flags.begin(), {kProxy, absl::StrCat("--upstream=127.0.0.1:",
                                                    upstream.port())});
  return flags;
}

Command Tls(Command flags = {}) {
  flags.push_back("--tls_cert=" + Path("valid.pem"));
  flags.push_back("--tls_key=" + Path("valid.key"));
  return flags;
}

Wire Listen() {
  Wire listener = Wire::Bind();
  listener.Listen();
  return listener;
}

ChildProcess StartSClient(const std::string& openssl, const Running& proxy) {
  return ChildProcess::Start({openssl, "s_client", "-quiet", "-verify_quiet",
                              "-verify_return_error", "-verify_hostname",
                              "localhost", "-CAfile", Path("ca.pem"),
                              "-connect",
                              absl::StrCat("127.0.0.1:", proxy.port())})
      .value();
}

using ProxyExample = pollen::conformance::PairingTest;
POLLEN_TEST_EVERY_PAIRING(ProxyExample);

TEST_P(ProxyExample, CarriesADownloadFromNginxToCurl) {
  POLLEN_REQUIRE_PROGRAM(const std::string nginx, "nginx");
  POLLEN_REQUIRE_PROGRAM(const std::string curl, "curl");
  static const std::string contents = Pattern(16 << 20);
  const Wire port = Wire::Bind();
  std::ofstream(Path("large")) << contents;
  std::ofstream(Path("nginx.conf")) << absl::Substitute(
      R"(daemon off; master_process off; pid nginx.pid; events {}
         user root;  # Only root heeds it, and would give its files to nobody.
         http {
           access_log off;
           client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
           uwsgi_temp_path .; scgi_temp_path .;
           server { listen 127.0.0.1:$0; root .; }
         })",
      port.port());
  const auto server = ChildProcess::Start(
      {nginx, "-p", Path(""), "-c", "nginx.conf", "-e", "stderr"});
  ASSERT_TRUE(Eventually([&] { return Wire::IsListening(port.port()); }));

  for (const bool tls : {false, true}) {
    const Running proxy(ProxyTo(port, tls ? Tls() : Command()), GetParam());
    std::filesystem::remove(Path("copy"));
    EXPECT_EQ(Output({curl, "--disable", "--noproxy", "*", "-fsS", "--cacert",
                      Path("ca.pem"), "-o", Path("copy"),
                      absl::StrCat(tls ? "https" : "http",
                                   "://127.0.0.1:", proxy.port(), "/large")}),
              "");
    std::ostringstream copy;
    copy << std::ifstream(Path("copy")).rdbuf();
    EXPECT_TRUE(copy.view() == contents) << "TLS: " << tls;
  }
}

TEST_P(ProxyExample, PassesOnAHalfCloseAndAResetAsWhatTheyAre) {
  Wire listener = Listen();
  const Running proxy(ProxyTo(listener), GetParam());
  for (const bool clean : {true, false}) {
    Wire client(proxy.port());
    client.Send("question");
    client.ShutdownWrite();
    Wire upstream = listener.Accept();
    EXPECT_EQ(upstream.Receive(), "question<end>");
    upstream.Send("answer");
    EXPECT_EQ(client.Receive(6), "answer");
    clean ? upstream.Close() : upstream.Reset();
    EXPECT_EQ(client.Receive(), clean ? "<end>" : "<reset>");
  }
}

TEST(Proxy, ShowsOpensslACleanEndOnlyIfTheUpstreamMadeOne) {
  POLLEN_REQUIRE_PROGRAM(const std::string openssl, "openssl");
  Wire listener = Listen();
  const Running proxy(ProxyTo(listener, Tls()));
  for (const bool clean : {true, false}) {
    ChildProcess client = StartSClient(openssl, proxy);
    ASSERT_TRUE(client.WriteLine("question").ok());
    Wire upstream = listener.Accept();
    EXPECT_EQ(upstream.Receive(9), "question\n");
    upstream.Send("answer\n");
    EXPECT_EQ(client.ReadLine().value(), "answer");
    clean ? upstream.Close() : upstream.Reset();
    EXPECT_EQ(client.Finish().ok(), clean);
  }
}

TEST(Proxy, ReachesAnUpstreamByName) {
  Wire listener = Listen();  // On only one of the name's two addresses.
  const Running proxy(
      {kProxy, absl::StrCat("--upstream= LocalHost:", listener.port())});
  Wire client(proxy.port());
  client.Send("question");
  EXPECT_EQ(listener.Accept().Receive(8), "question");
}

TEST(Proxy, DrainsWithoutCuttingATransferThatPauses) {
  Wire listener = Listen();
  Running proxy(ProxyTo(listener));
  Wire client(proxy.port());
  Wire upstream = listener.Accept();
  listener.Close();  // Or Signal's probes would wait in its queue for ever.
  upstream.Send("start");
  ASSERT_EQ(client.Receive(5), "start");

  proxy.Signal();
  ASSERT_FALSE(client.HasInput(absl::Milliseconds(1500)));
  const std::string rest = Pattern(32 << 10);
  upstream.Send(rest);
  upstream.ShutdownWrite();
  EXPECT_TRUE(client.Receive() == rest + "<end>");
  client.Send("thanks");
  client.Close();
  EXPECT_EQ(upstream.Receive(), "thanks<end>");
  proxy.ExpectCleanExit();
}

TEST(Proxy, ResetsWhatOutlastsTheGrace) {
  Wire listener = Listen();
  Running proxy(ProxyTo(listener, {"--grace=10ms"}));
  Wire client(proxy.port());
  client.Send("question");
  Wire upstream = listener.Accept();
  ASSERT_EQ(upstream.Receive(8), "question");
  proxy.Signal();
  EXPECT_EQ(client.Receive(), "<reset>");
  proxy.ExpectCleanExit();
}

TEST(Proxy, HoldsBackClientsBeyondTheLimit) {
  Wire listener = Listen();
  const Running proxy(ProxyTo(listener, {"--max_connections=2"}));
  Wire first(proxy.port());
  const Wire second(proxy.port());
  const Wire first_upstream = listener.Accept();
  const Wire second_upstream = listener.Accept();
  Wire third(proxy.port());
  third.Send("third");
  EXPECT_FALSE(listener.HasInput(absl::Milliseconds(100)));
  first.Reset();
  EXPECT_EQ(listener.Accept().Receive(5), "third");
}

// With one slot, the second client is served only if the first gave it up.
void ExpectEachToEnd(Command command, const std::string& how) {
  command.insert(command.end(), {"--max_connections=1", "--idle_timeout=50ms"});
  const Running proxy(std::move(command));
  Wire first(proxy.port());
  Wire second(proxy.port());
  EXPECT_EQ(first.Receive(), how);
  EXPECT_EQ(second.Receive(), how);
}

TEST(Proxy, EndsAnIdleConnection) {
  const Wire listener = Listen();
  ExpectEachToEnd(ProxyTo(listener), "<reset>");
}

TEST(Proxy, EndsAStalledHandshakeAndSparesTheUpstream) {
  const Wire listener = Listen();
  ExpectEachToEnd(ProxyTo(listener, Tls()), "<end>");
  EXPECT_FALSE(listener.HasInput(absl::ZeroDuration()));
}

TEST(Proxy, GivesUpOnAnUpstreamThatRefusesOrNeverAnswers) {
  Wire upstream = Wire::Bind();
  ExpectEachToEnd(ProxyTo(upstream), "<reset>");
  upstream.Listen(/*backlog=*/0);
  const Wire fills_the_queue(upstream.port());
  ExpectEachToEnd(ProxyTo(upstream), "<reset>");
}

TEST(ProxyFlags, BadOnesEndTheProgramWithTheirCause) {
  const std::string certificate = "--tls_cert=" + Path("valid.pem");
  const std::vector<std::pair<Command, std::string>> cases = {
      {{"--upstream="}, "write HOST:PORT"},
      {{"--upstream=localhost"}, "write HOST:PORT"},
      {{"--upstream=localhost:0"}, "a port other than 0"},
      {{"--upstream=localhost:+80"}, "the port must be a number"},
      {{"--upstream=http://localhost:80"}, "write HOST:PORT"},
      {{"--max_connections=0"}, "at least 1"},
      {{"--idle_timeout=0"}, "for none, pass inf"},
      {{"--idle_timeout=soon"}, "a length of time"},
      {{certificate}, "go together"},
      {{certificate, "--tls_key=" + Path("missing.key")}, "missing.key"},
      {{certificate, "--tls_key=" + Path("client.key")}, "client.key"},
  };
  const Wire upstream = Wire::Bind();
  for (const auto& [flags, cause] : cases) {
    EXPECT_EXIT(examples::Become(ProxyTo(upstream, flags)),
                ::testing::ExitedWithCode(1), HasSubstr(cause));
  }
}

}  // namespace
