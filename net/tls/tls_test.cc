// Options and handshakes, in memory and against the openssl program.

#include "pollen/net/tls/tls.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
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
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "pollen/bench/child_process.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/programs.h"
#include "pollen/conformance/support.h"
#include "pollen/net/tls/internal/test_support.h"
#include "pollen/net/tls/test_certificates.h"
#include "pollen/pollen.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::tls_testing {
namespace {

using enum absl::StatusCode;
using Names = std::vector<std::string>;

// The path of one of Certificates()'s files.
std::string File(std::string_view name) {
  static const std::string* const kDirectory = [] {
    auto* const directory = new std::string(testing::TempDir() + "tlsXXXXXX");
    EXPECT_NE(mkdtemp(directory->data()), nullptr);
    EXPECT_EQ(Certificates().WriteTo(*directory), absl::OkStatus());
    return directory;
  }();
  return absl::StrCat(*kDirectory, "/", name);
}

absl::Status ServerFrom(Pem chain, Pem key) {
  return TlsServer::Create({.credentials = {std::move(chain), std::move(key)}})
      .status();
}

absl::Status ClientTrusting(Pem roots) {
  return TlsClient::Create({.trust_roots = std::move(roots)}).status();
}

// What the client makes of the server.
absl::Status Verdict(const TlsServer& server, std::string_view host,
                     const TlsClient& client = Client()) {
  Wires wires;
  auto [connected, accepted] = wires.Shake(client, server, host);
  return connected.status();
}

TEST(TlsOptionsTest, LoadsFilesAndOneBundleWithBothParts) {
  const TestCertificate& own = Certificates().valid;
  const Pem both = Pem::Text(absl::StrReplaceAll(
      "A note\n" + own.private_key + own.certificate, {{"\n", "\r\n"}}));
  const TlsCredentials files{Pem::File(File("valid.pem")),
                             Pem::File(File("valid.key"))};
  const auto client =
      TlsClient::Create({.trust_roots = Pem::File(File("ca.pem"))});
  for (const TlsCredentials& credentials : {files, {both, both}}) {
    EXPECT_EQ(Verdict(TlsServer::Create({credentials}).value(), "localhost",
                      client.value()),
              absl::OkStatus());
  }
}

TEST(TlsOptionsTest, SaysWhatIsWrong) {
  const auto [chain, key] = Certificates().valid.credentials();
  const absl::Status missing = ServerFrom(Pem::File(File("none")), key);
  EXPECT_TRUE(Fails(missing, kNotFound, "chain from " + File("none")));
  EXPECT_EQ(ErrnoOf(missing), ENOENT);
  EXPECT_EQ(ErrnoOf(ClientTrusting(Pem::File(File("")))), EISDIR);
  const auto invalid = [](const absl::Status& status, std::string_view words) {
    return Fails(status, kInvalidArgument, words);
  };
  EXPECT_TRUE(invalid(ServerFrom({}, {}), "no PEM certificate"));
  EXPECT_TRUE(invalid(ServerFrom(chain, chain), "no valid PEM private key"));
  EXPECT_TRUE(invalid(ServerFrom(chain, Pem::File(File("client.key"))),
                      "client.key: it does not match"));
  EXPECT_TRUE(invalid(ServerFrom(chain, Pem::File(key.path_or_text())),
                      "use Pem::Text"));
  EXPECT_TRUE(invalid(ClientTrusting(Pem::Text("")), "no PEM certificate"));
  EXPECT_TRUE(invalid(ClientTrusting(Pem::File("/dev/zero")), "over 16 MiB"));
  const std::string& root = Certificates().ca.certificate;
  EXPECT_TRUE(invalid(ClientTrusting(Pem::Text(root + root.substr(0, 200))),
                      "certificate 2 is damaged"));
  EXPECT_TRUE(invalid(TlsClient::Create({.alpn = {""}}).status(), "ALPN"));
}

TEST(TlsHandshakeTest, BothSidesLearnWhyACertificateIsRefused) {
  struct Case {
    const TestCertificate& certificate;
    std::string_view cause;
  };
  for (const auto& [certificate, cause] :
       {Case{Certificates().expired, "has expired"},
        Case{Certificates().wrong_name, "is for another name"},
        Case{Certificates().untrusted, "is not trusted"}}) {
    Wires wires;
    wires.up.capacity = wires.down.capacity = 3;  // The alert has to wait.
    auto [client, server] = wires.Shake(Client(), Server(certificate));
    EXPECT_TRUE(Fails(client.status(), kUnauthenticated, cause));
    EXPECT_TRUE(Fails(client.status(), kUnauthenticated, "with localhost"));
    EXPECT_TRUE(absl::StrContains(server.status().message(), "sent an alert"))
        << server.status();
  }
}

TEST(TlsHandshakeTest, TrustsTheSystemsRootsByDefault) {
  EXPECT_TRUE(Fails(Verdict(Server(), "localhost", TlsClient::Create().value()),
                    kUnauthenticated, "not trusted"));
  setenv("SSL_CERT_FILE", File("ca.pem").c_str(), 1);
  const TlsClient client = TlsClient::Create().value();
  unsetenv("SSL_CERT_FILE");
  EXPECT_EQ(Verdict(Server(), "localhost", client), absl::OkStatus());
}

TEST(TlsHandshakeTest, AnUnverifiedPeerHasNoIdentity) {
  Wires wires;
  auto [client, server] = wires.Shake(
      TlsClient::Create({.insecure_skip_verification = true}).value(),
      Server(Certificates().untrusted));
  EXPECT_FALSE(client.value().peer_identity().has_value());
  EXPECT_FALSE(server.value().peer_identity().has_value());
}

TEST(TlsHandshakeTest, SendsNamesAsSniButNotAddresses) {
  const auto sni_for = [](std::string_view host) {
    Wires wires;
    auto [client, server] = wires.Shake(Client(), Server(), host);
    return server.ok() ? server->server_name() : client.status().ToString();
  };
  for (const char* host : {"localhost", "LocalHost.", " localhost\n"}) {
    EXPECT_EQ(sni_for(host), "localhost");
  }
  for (const char* host : {"127.0.0.1", "::1", "[::1]", "[0::1%lo]"}) {
    EXPECT_EQ(sni_for(host), "");
  }
  EXPECT_TRUE(
      Fails(Verdict(Server(), "127.0.0.2"), kUnauthenticated, "another name"));
}

TEST(TlsHandshakeTest, RefusesABadHostBeforeSendingAnything) {
  for (const std::string& host :
       Names{"", ".", ".localhost", "localhost..", "localhost:443", "[]", "*",
             "bücher.example", std::string("localhost\0x", 11),
             std::string("::1\0x", 5), std::string(254, 'a')}) {
    Wires wires;
    ByHand connect(Client().Connect(wires.client_end(), host));
    const auto result = connect.Run();
    ASSERT_TRUE(result.is_ready()) << host;
    EXPECT_TRUE(Fails(result->status(), kInvalidArgument, "host")) << host;
    EXPECT_EQ(wires.up.bytes, "");
  }
}

TEST(TlsHandshakeTest, MatchesOnlyWholeWildcardsAndNeverTheCommonName) {
  const auto accepts = [](std::string names, std::string_view host) {
    const TestCertificate own = TestCertificate::Make(
        {"www.a.example", std::move(names), "serverAuth"}, &Certificates().ca);
    return Verdict(Server(own), host).ok();
  };
  EXPECT_TRUE(accepts("DNS:*.a.example", "www.a.example"));
  EXPECT_FALSE(accepts("DNS:*.a.example", "x.www.a.example"));
  EXPECT_FALSE(accepts("DNS:w*.a.example", "www.a.example"));
  EXPECT_FALSE(accepts("", "www.a.example"));
  EXPECT_FALSE(accepts("DNS:127.0.0.1", "127.0.0.1"));
}

TEST(TlsHandshakeTest, SendsIntermediatesAndCanTrustOne) {
  const auto middle = TestCertificate::Make({"middle"}, &Certificates().ca);
  auto own = TestCertificate::Make({"a", "DNS:a", "serverAuth"}, &middle);
  EXPECT_TRUE(Fails(Verdict(Server(own), "a"), kUnauthenticated, "trusted"));
  const auto client =
      TlsClient::Create({.trust_roots = Pem::Text(middle.certificate)});
  EXPECT_EQ(Verdict(Server(own), "a", client.value()), absl::OkStatus());
  own.certificate += middle.certificate;
  EXPECT_EQ(Verdict(Server(own), "a"), absl::OkStatus());
}

TEST(TlsHandshakeTest, AgreesOnTheServersBestProtocol) {
  const auto server = TlsServer::Create(
      {.credentials = Certificates().valid.credentials(), .alpn = {"h2", "b"}});
  const auto outcome = [&](Names offer) -> absl::StatusOr<std::string> {
    Wires wires;
    auto [client, accepted] = wires.Shake(
        TlsClient::Create({.trust_roots = Roots(), .alpn = std::move(offer)})
            .value(),
        server.value());
    EXPECT_EQ(client.status().code(), accepted.status().code());
    if (!accepted.ok()) return accepted.status();
    EXPECT_EQ(client.value().alpn(), accepted->alpn());
    return accepted->alpn();
  };
  EXPECT_EQ(outcome({"c", "b", "h2"}).value(), "h2");
  EXPECT_EQ(outcome({}).value(), "");
  EXPECT_TRUE(Fails(outcome({"c"}).status(), kAborted, "(ALPN) in common"));
}

TlsServer ServerThatVerifies() {
  return TlsServer::Create({.credentials = Certificates().valid.credentials(),
                            .client_roots = Roots()})
      .value();
}

TlsClient ClientWith(std::optional<TlsCredentials> own) {
  return TlsClient::Create(
             {.trust_roots = Roots(), .credentials = std::move(own)})
      .value();
}

TEST(TlsHandshakeTest, TellsWhoTheClientIs) {
  const TestCertificate own = TestCertificate::Make(
      {"Zoë, Z", "DNS:z.example,IP:::2,URI:spiffe://a/z,email:z@a.example",
       "clientAuth"},
      &Certificates().ca);
  Wires wires;
  auto [client, server] =
      wires.Shake(ClientWith(own.credentials()), ServerThatVerifies());
  const TlsIdentity identity = server.value().peer_identity().value();
  EXPECT_EQ(identity.subject, "CN=Zoë\\, Z");
  EXPECT_EQ(identity.common_name, "Zoë, Z");
  EXPECT_EQ(identity.dns_names, Names{"z.example"});
  EXPECT_EQ(identity.ip_addresses, Names{"::2"});
  EXPECT_EQ(identity.uris, Names{"spiffe://a/z"});
  EXPECT_EQ(identity.emails, Names{"z@a.example"});
  EXPECT_EQ(identity.certificate, own.certificate);
  EXPECT_EQ(client.value().peer_identity().value().common_name, "localhost");
}

TEST(TlsHandshakeTest, RequiresAGoodClientCertificate) {
  const TestCertificate stranger =
      TestCertificate::Make({"stranger", "", "clientAuth"});
  const TestCertificate expired = TestCertificate::Make(
      {"old", "", "clientAuth", true}, &Certificates().ca);
  for (const TlsClient& bad :
       {Client(), ClientWith(stranger.credentials()),
        ClientWith(expired.credentials()),
        ClientWith(Certificates().valid.credentials())}) {
    Wires wires;
    auto [client, server] = wires.Shake(bad, ServerThatVerifies());
    ASSERT_TRUE(Fails(server.status(), kUnauthenticated, "certificate"));
    EXPECT_TRUE(Fails(Finish(SendAndEnd(client.value(), "a")), kUnauthenticated,
                      "alert"));
  }
}

TEST(TlsHandshakeTest, NamesPlainTextAndAHangUp) {
  Wires wires;
  wires.up.Put("GET / HTTP/1.1\r\n");
  EXPECT_TRUE(Fails(Finish(Server().Accept(wires.server_end())).status(),
                    kAborted, "plain text, not TLS: \"GET / HT\""));
  wires.down.End();
  EXPECT_TRUE(Fails(Finish(Client().Connect(wires.client_end(), "a")).status(),
                    kUnavailable, "with a: the peer hung up"));
}

class OpensslTest : public conformance::PairingTest {
 protected:
  void SetUp() override {
    POLLEN_REQUIRE_PROGRAM(openssl_, "openssl");
    PairingTest::SetUp();
  }

  // Its errors come with its output.
  bench::ChildProcess Start(const Names& arguments, const Names& more) {
    Names command = {"sh", "-c", R"(exec "$0" "$@" 2>&1)", openssl_};
    command.insert(command.end(), arguments.begin(), arguments.end());
    command.insert(command.end(), more.begin(), more.end());
    return bench::ChildProcess::Start(command).value();
  }

  // What an s_server that reverses lines makes of "abc".
  absl::StatusOr<std::string> AskServer(const std::string& name,
                                        const Names& more = {},
                                        const TlsClient& client = Client()) {
    bench::ChildProcess server =
        Start({"s_server", "-accept", "127.0.0.1:0", "-rev", "-cert",
               File(name + ".pem"), "-key", File(name + ".key")},
              more);
    std::string line;
    while (!line.starts_with("ACCEPT ")) line = server.ReadLine().value();
    return BlockOn(Ask(client, line.substr(7)));
  }

  static Async<absl::StatusOr<std::string>> Ask(TlsClient client,
                                                std::string address) {
    POLLEN_CO_ASSIGN_OR_RETURN(TcpStream tcp,
                               co_await TcpStream::Connect(address));
    POLLEN_CO_ASSIGN_OR_RETURN(
        auto stream, co_await client.Connect(std::move(tcp), "localhost"));
    POLLEN_CO_RETURN_IF_ERROR(co_await SendAndEnd(stream, "abc\n"));
    POLLEN_CO_ASSIGN_OR_RETURN(std::string reply, co_await Receive(stream, 4));
    co_return stream.version() == TlsVersion::k12 ? reply + "1.2"
                                                  : reply + stream.alpn();
  }

  // Serves one s_client, and leaves all that it printed in said_.
  absl::Status ServeClient(const TlsServer& server, const Names& more = {}) {
    TcpListener listener = BlockOn(conformance::Listen());
    bench::ChildProcess client =
        Start({"s_client", "-connect", listener.local_address().ToString(),
               "-CAfile", File("ca.pem"), "-verify_return_error",
               "-verify_hostname", "localhost", "-ign_eof"},
              more);
    client.WriteLine("abc").IgnoreError();
    absl::Status status = BlockOn(Serve(server, listener));
    said_.clear();
    for (auto line = client.ReadLine(); line.ok(); line = client.ReadLine()) {
      absl::StrAppend(&said_, *line, "\n");
    }
    return status;
  }

  static Async<absl::Status> Serve(TlsServer server, TcpListener& listener) {
    POLLEN_CO_ASSIGN_OR_RETURN(TcpStream tcp, co_await listener.Accept());
    POLLEN_CO_ASSIGN_OR_RETURN(auto stream,
                               co_await server.Accept(std::move(tcp)));
    POLLEN_CO_ASSIGN_OR_RETURN(std::string line, co_await Receive(stream, 4));
    line.insert(0, "got ");
    co_return co_await SendAndEnd(stream, line);
  }

  testing::AssertionResult Said(std::string_view words) const {
    return testing::AssertionResult(absl::StrContains(said_, words)) << said_;
  }

  std::string openssl_;
  std::string said_;
};
POLLEN_TEST_ONE_PAIRING(OpensslTest);

TEST_P(OpensslTest, TalksToItsServer) {
  EXPECT_EQ(AskServer("valid", {"-tls1_2"}).value(), "cba\n1.2");
  const auto client =
      TlsClient::Create({.trust_roots = Roots(),
                         .credentials = Certificates().client.credentials(),
                         .alpn = {"h2"}});
  EXPECT_EQ(AskServer("valid",
                      {"-alpn", "h2", "-Verify", "1", "-verify_return_error",
                       "-CAfile", File("ca.pem")},
                      client.value())
                .value(),
            "cba\nh2");
}

TEST_P(OpensslTest, RefusesItsServersBadCertificates) {
  EXPECT_TRUE(Fails(AskServer("expired").status(), kUnauthenticated, "expire"));
  EXPECT_TRUE(
      Fails(AskServer("wrong_name").status(), kUnauthenticated, "name"));
  EXPECT_TRUE(
      Fails(AskServer("untrusted").status(), kUnauthenticated, "not trusted"));
}

TEST_P(OpensslTest, ItsClientRefusesOurBadCertificates) {
  EXPECT_TRUE(Fails(ServeClient(Server(Certificates().expired)),
                    kUnauthenticated, "certificate expired"));
  EXPECT_TRUE(Fails(ServeClient(Server(Certificates().wrong_name)),
                    kUnauthenticated, "bad certificate"));
  EXPECT_TRUE(Fails(ServeClient(Server(Certificates().untrusted)),
                    kUnauthenticated, "with 127.0.0.1:"));
}

TEST_P(OpensslTest, RefusesOldVersionsAndWeakCiphers) {
  const Names old = {"-tls1_1", "-cipher", "DEFAULT@SECLEVEL=0"};
  EXPECT_TRUE(Fails(AskServer("valid", old).status(), kAborted, "version"));
  EXPECT_TRUE(Fails(ServeClient(Server(), old), kAborted, "protocol"));
  EXPECT_TRUE(Said("alert protocol version"));
  EXPECT_TRUE(Fails(ServeClient(Server(), {"-tls1_2", "-cipher", "SHA1"}),
                    kAborted, "no shared cipher"));
  const auto modern = TlsClient::Create(
      {.trust_roots = Roots(), .min_version = TlsVersion::k13});
  EXPECT_TRUE(Fails(AskServer("valid", {"-tls1_2"}, modern.value()).status(),
                    kAborted, "version"));
}

TEST_P(OpensslTest, ServesAndResumesItsClient) {
  const TlsServer server = Server();
  for (const std::string version : {"-tls1_2", "-tls1_3"}) {
    const std::string session = File("session" + version);
    EXPECT_EQ(ServeClient(server, {version, "-sess_out", session}),
              absl::OkStatus());
    EXPECT_TRUE(Said("got abc\n"));
    EXPECT_TRUE(Said("\nclosed\n"));
    EXPECT_EQ(ServeClient(server, {version, "-sess_in", session}),
              absl::OkStatus());
    EXPECT_TRUE(Said("Reused, "));
  }
}

TEST_P(OpensslTest, ASessionDoesNotStandInForAClientCertificate) {
  const TlsServer server = ServerThatVerifies();
  for (const std::string version : {"-tls1_2", "-tls1_3"}) {
    const std::string session = File("verified" + version);
    EXPECT_EQ(
        ServeClient(server, {version, "-sess_out", session, "-cert",
                             File("client.pem"), "-key", File("client.key")}),
        absl::OkStatus());
    Names again = {version};
    if (access(session.c_str(), F_OK) == 0) {
      again = {version, "-sess_in", session};
    }
    EXPECT_TRUE(
        Fails(ServeClient(server, again), kUnauthenticated, "no certificate"));
  }
}

TEST_P(OpensslTest, AnEncryptedKeyIsAnErrorAndNoPrompt) {
  const Names lines = Start({"pkey", "-in", File("valid.key")},
                            {"-aes128", "-passout", "pass:word"})
                          .Finish()
                          .value();
  EXPECT_TRUE(Fails(ServerFrom(Pem::File(File("valid.pem")),
                               Pem::Text(absl::StrJoin(lines, "\n"))),
                    kInvalidArgument, "encrypted"));
}

}  // namespace
}  // namespace pollen::tls_testing
