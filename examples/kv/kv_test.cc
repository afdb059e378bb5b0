// Runs the real program against Redis's own clients, and beside its server.

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/bench/child_process.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/programs.h"
#include "pollen/conformance/support.h"
#include "pollen/examples/common/testing.h"
#include "pollen/examples/kv/parser.h"

namespace kv {
namespace {

using examples::kMemoryIsOwn;
using examples::Output;
using examples::Running;
using examples::Wire;
using pollen::bench::ChildProcess;
using pollen::conformance::Eventually;
using pollen::conformance::Pattern;
using ::testing::HasSubstr;

constexpr const char* kKv = "examples/kv/kv";

std::string Bulk(std::string_view bytes) {
  return absl::StrCat("$", bytes.size(), "\r\n", bytes, "\r\n");
}

std::string Array(std::initializer_list<std::string_view> words) {
  std::string array = absl::StrCat("*", words.size(), "\r\n");
  for (const std::string_view word : words) array += Bulk(word);
  return array;
}

std::string Repeat(std::string_view text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

::testing::AssertionResult Answers(Wire& client, std::string_view request,
                                   std::string_view reply) {
  client.Send(request);
  const std::string got = client.Receive(reply.size());
  if (got == reply) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "got " << got.substr(0, 200);
}

Wire Subscribed(const Running& server) {
  Wire client(server.port());
  EXPECT_TRUE(Answers(client, "SUBSCRIBE c\n",
                      "*3\r\n$9\r\nsubscribe\r\n$1\r\nc\r\n:1\r\n"));
  return client;
}

using KvExample = pollen::conformance::PairingTest;
POLLEN_TEST_EVERY_PAIRING(KvExample);

TEST_P(KvExample, ServesRedisBenchmarkAndRedisCli) {
  POLLEN_REQUIRE_PROGRAM(const std::string cli, "redis-cli");
  POLLEN_REQUIRE_PROGRAM(const std::string benchmark, "redis-benchmark");
  const Running server({kKv}, GetParam());
  const std::string port = absl::StrCat(server.port());

  EXPECT_THAT(Output({benchmark, "-p", port, "-t", "ping,set,get,incr", "-n",
                      "1600", "-c", "8", "-P", "16", "--csv"}),
              HasSubstr("\"INCR\""));
  EXPECT_EQ(Output({cli, "-p", port, "get", "counter:__rand_int__"}), "1600");

  auto listener = ChildProcess::Start({cli, "-p", port, "subscribe", "c"});
  for (const char* line : {"subscribe", "c", "1"}) {
    ASSERT_EQ(listener->ReadLine().value(), line);
  }
  EXPECT_EQ(Output({cli, "-p", port, "publish", "c", "good news"}), "1");
  for (const char* line : {"message", "c", "good news"}) {
    ASSERT_EQ(listener->ReadLine().value(), line);
  }

  auto pipe = ChildProcess::Start({cli, "-p", port, "--pipe"});
  ASSERT_TRUE(pipe->WriteLine(Repeat("INCR n\n", 100)).ok());
  EXPECT_EQ(pipe->Finish().value().back(), "errors: 0, replies: 100");
}

TEST_P(KvExample, LosesNoUpdateOrMessageAmongConcurrentClients) {
  constexpr int kClients = 4;
  constexpr int kRounds = 500;
  const Running server({kKv}, GetParam());
  Wire first = Subscribed(server);
  Wire second = Subscribed(server);
  std::vector<std::thread> clients;
  clients.reserve(kClients);
  for (int i = 0; i < kClients; ++i) {
    clients.emplace_back([&server, i] {
      Wire client(server.port());
      client.Send(Repeat(absl::StrCat("INCR n\nSET a 1 PX 1\nDEL a b\n"
                                      "PUBLISH c ",
                                      i, "\n"),
                         kRounds));
      client.ShutdownWrite();
      EXPECT_THAT(client.Receive(), ::testing::EndsWith(":2\r\n<end>"));
    });
  }
  for (std::thread& client : clients) client.join();

  const size_t size = Array({"message", "c", "0"}).size() * kClients * kRounds;
  const std::string seen = first.Receive(size);
  EXPECT_EQ(seen.size(), size);
  EXPECT_TRUE(second.Receive(size) == seen);
  Wire client(server.port());
  EXPECT_TRUE(Answers(client, "GET n\n", Bulk("2000")));
}

TEST_P(KvExample, DrainsOnSigterm) {
  Running server({kKv}, GetParam());
  Wire subscriber = Subscribed(server);
  Wire sending(server.port());
  Wire receiving(server.port());
  const std::string value = Pattern(1 << 20);
  ASSERT_TRUE(Answers(sending, Array({"SET", "k", value}) + "*2\r\n$4\r\nINCR",
                      "+OK\r\n"));
  ASSERT_TRUE(Answers(receiving, Repeat("GET k\n", 12), "$"));

  server.Signal();
  EXPECT_EQ(subscriber.Receive(), "<end>");
  sending.Send("\r\n$1\r\nn\r\n");
  EXPECT_TRUE("$" + receiving.Receive() == Repeat(Bulk(value), 12) + "<end>");
  EXPECT_EQ(sending.Receive(), ":1\r\n<end>");
  server.ExpectCleanExit();
}

// Input to a closed socket resets it, and its kernel drops what is unsent.
TEST(Kv, DrainsWithoutLosingAReplyThatTheKernelStillHolds) {
  Running server({kKv});
  Wire slow(server.port());
  slow.ShrinkWindow();
  const std::string word = Pattern(256 << 10);
  slow.Send(Array({"ECHO", word}));
  ASSERT_TRUE(slow.HasInput(pollen::conformance::kHang));
  Wire idle = Subscribed(server);
  server.Signal();
  EXPECT_EQ(idle.Receive(), "<end>");
  absl::SleepFor(absl::Milliseconds(250));  // Time to close it wrongly.
  slow.Send("PING\n");
  slow.ShutdownWrite();
  EXPECT_TRUE(slow.Receive() == Bulk(word) + "+PONG\r\n<end>");
  server.ExpectCleanExit();
}

TEST(Kv, AnswersAsRedisDoes) {
  POLLEN_REQUIRE_PROGRAM(const std::string redis, "redis-server");
  const Wire port = Wire::Bind();
  const auto real = ChildProcess::Start({redis, "--bind", "127.0.0.1", "--port",
                                         absl::StrCat(port.port()), "--save",
                                         "", "--dir", ::testing::TempDir()});
  ASSERT_TRUE(Eventually([&] { return Wire::IsListening(port.port()); }));
  const Running server({kKv});

  const std::string binary("\0\r\n\xff$*", 6);
  const std::vector<std::string> scripts = {
      "PING\r\nping hello\npInG a b\nECHO\nEcho x\n\n\r\n  \n*0\r\n*-1\r\n",
      "GET k\nSET k v\nGET k\nGET K\nGET\nGET a b\nSET k\nDEL k k z\nDEL\n",
      "SET k ''\nGET k\nSET '' v\nGET \"\"\nDBSIZE\n",
      Array({"set", binary, binary}) + Array({"get", binary}),
      "SET x 1 XX\nSET x 2 NX\nSET x 3 nx\nSET x 4 xx\nSET x 5 NX XX\nGET x\n",
      "INCR n\nINCR n\nINCRBY n -5\nGET n\nINCRBY n x\nINCR\nINCR n n\n",
      "SET n 9223372036854775806\nINCR n\nINCR n\nGET n\n",
      "SET n -9223372036854775808\nINCRBY n -1\nINCR n\n",
      "SET n 9223372036854775808\nINCR n\nSET n ''\nINCR n\nSET n -\nINCR n\n",
      "SET n 01\nINCR n\nSET n +1\nINCR n\nSET n -0\nINCR n\nSET n 0\nINCR n\n",
      "SET n ' 1'\nINCR n\nSET n '1 '\nINCR n\nSET n 1.0\nINCR n\n",
      "SET e v EX 0\nSET e v PX -1\nSET e v EX x\nSET e v EX 1.5\nGET e\n",
      "SET e v EX\nSET e v EX 1 PX 1\nSET e v ZZ\nSET e v EX x ZZ\nGET e\n",
      "SET e v EX 9223372036854775807\nSET e v PX 9223372036854775807\n",
      "SET e v EX 9223372036854775\nSET e v EX 9000000000000000\nGET e\n",
      "SET e w ex 1 EX 1000\nGET e\nSET e x px 1000000 NX\nGET e\n",
      std::string(R"(ECHO "a b\x41\xZ\n\r\t\b\a\q\"\\")") + "\n",
      std::string(R"(ECHO 'a\'b\n"')") + "\n\tECHO\ta\"b c\" \nECHO \v\fa\vb\n",
      "NOPE\nnope a b\n" + Array({"a\r\n+OK", "b\nc"}),
      Array({Repeat("n", 200), Repeat("a", 100), Repeat("b", 100), "c"}),
      "UNSUBSCRIBE\nUNSUBSCRIBE a\nSUBSCRIBE\nPUBLISH a\nPUBLISH nobody m\n",
      "SUBSCRIBE a b a\nPING\nPING x\nGET k\nNOPE\nUNSUBSCRIBE b z\n",
      "SUBSCRIBE a\nUNSUBSCRIBE\nPING\n",
      "PING\nECHO \"a\n",
      "ECHO 'a'b\n",
      "*x\r\n",
      "*+1\r\n",
      "*1\r\n:1\r\n",
      "*1\r\n\r\n",
      "*1\r\n$-1\r\n",
      "*1\r\n$\r\n",
      "*1\r\n$99999999999999999999\r\n",
  };
  for (const std::string& script : scripts) {
    Wire ours(server.port());
    Wire theirs(port.port());
    ours.Send(script + "QUIT\r\nPING\r\n");
    theirs.Send(script + "QUIT\r\nPING\r\n");
    EXPECT_EQ(ours.Receive(), theirs.Receive()) << script;
  }
}

TEST(Kv, RefusesWhatItLacksAndGoesOn) {
  const Running server({kKv});
  Wire client(server.port());
  client.Send("HELLO 3\nCOMMAND\nCONFIG GET save\nQUIT\n");
  EXPECT_THAT(client.Receive(),
              ::testing::MatchesRegex(
                  "(-ERR unknown command [^\n]*\n){3}\\+OK\r\n<end>"));
}

TEST(Kv, FreesExpiredKeysThatNobodyAsksFor) {
  const Running server({kKv});
  Wire client(server.port());
  std::string requests = "SET late v EX 1000\nSET kept v PX 1\nSET kept v\n";
  for (int i = 0; i < 5000; ++i) {
    absl::StrAppend(&requests, "SET ", i, " 1 PX ", 1 + i % 100, "\n");
  }
  ASSERT_TRUE(Answers(client, requests, Repeat("+OK\r\n", 5003)));
  const auto only_two_are_left = [&] {
    Wire asker(server.port());
    asker.Send("DBSIZE\nQUIT\n");
    return asker.Receive() == ":2\r\n+OK\r\n<end>";
  };
  EXPECT_TRUE(Eventually(only_two_are_left));

  // By now it sleeps until the late key's deadline. INCR keeps this one.
  client.Send("SET n 1 PX 50\nINCR n\n");
  if (client.Receive(9) == "+OK\r\n:2\r\n") {
    EXPECT_TRUE(Eventually(only_two_are_left));
  }
}

TEST(Kv, HoldsTheLargestValueOnceHoweverManyAskForIt) {
  const Running server({kKv});
  Wire client(server.port());
  const std::string value = Repeat(Pattern(1 << 20), 64);
  ASSERT_TRUE(Answers(client, Array({"SET", "k", value}), "+OK\r\n"));
  ASSERT_TRUE(Answers(client, "GET k\n", Bulk(value)));

  const int64_t before = server.Memory();
  std::vector<Wire> deaf;
  for (int i = 0; i < 4; ++i) {
    EXPECT_TRUE(Answers(deaf.emplace_back(server.port()),
                        Repeat("GET k\n", 1000), "$"));
  }
  EXPECT_TRUE(Answers(client, "PING\n", "+PONG\r\n"));
  EXPECT_LT(server.Memory() - before, 32 << 20);
}

TEST(Kv, SendsItsErrorToAClientThatIsStillSending) {
  const Running server({kKv});
  Wire bystander(server.port());
  const std::string more(12 << 20, 'x');
  for (const auto& [start, cause] :
       {std::pair{"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$67108865\r\n", "64 MiB"},
        {"*1048577\r\n", "invalid multibulk length"},
        {"*1", "invalid multibulk length"},
        {"*1\r\n$1\r\n", "expected CRLF"},
        {"SET k ", "too big inline request"},
        {"POST / HTTP/1.1\r\n\r\nSET k v\r\n", "not an HTTP server"}}) {
    Wire client(server.port());
    client.Send(start + more);
    EXPECT_THAT(client.Receive(),
                ::testing::MatchesRegex(
                    absl::StrCat("-ERR [^\n]*", cause, "[^\n]*\r\n<end>")));
    EXPECT_TRUE(Answers(bystander, "GET k\n", "$-1\r\n"));
  }
}

TEST(Kv, AllocatesNothingForSizesThatAreOnlyClaimed) {
  const Running server({kKv});
  const int64_t before = server.Memory();
  std::vector<Wire> clients;
  for (int i = 0; i < 20; ++i) {
    EXPECT_TRUE(Answers(clients.emplace_back(server.port()),
                        "PING\n*1048576\r\n$67108864\r\nx", "+PONG\r\n"));
  }
  EXPECT_LT(server.Memory() - before, 32 << 20);
}

TEST(Kv, ServesAClientThatSendsEverythingBeforeItReads) {
  const Running server({kKv});
  Wire client(server.port());
  const std::string word(10'000, 'x');
  EXPECT_TRUE(Answers(client, Repeat(Array({"ECHO", word}), 1600),
                      Repeat(Bulk(word), 1600)));
}

TEST(Kv, StopsReadingFromAClientThatNeverReads) {
  const Running server({kKv});
  Wire bystander(server.port());
  ASSERT_TRUE(
      Answers(bystander, Array({"SET", "k", Pattern(10'000)}), "+OK\r\n"));
  const int64_t before = server.Memory();
  Wire deaf(server.port());
  ASSERT_TRUE(Answers(deaf, Repeat("GET k\n", 2500), "$"));
  if (kMemoryIsOwn) {
    EXPECT_LT(server.Memory() - before, 12 << 20);  // The replies take 25 MB.
  }
  const std::string requests = Repeat("GET k\n", 100'000);
  size_t sent = 0;
  for (int quiet_rounds = 0; quiet_rounds < 200;) {
    absl::SleepFor(absl::Milliseconds(1));
    const size_t taken =
        deaf.Offer(std::string_view(requests).substr(sent % 6));
    ASSERT_LT(sent += taken, 100 << 20);
    ASSERT_TRUE(Answers(bystander, "PING\n", "+PONG\r\n"));
    quiet_rounds = taken == 0 ? quiet_rounds + 1 : 0;
  }
  if (kMemoryIsOwn) {
    EXPECT_LT(server.Memory() - before, 64 << 20);
  }
}

TEST(Kv, CutsOffASubscriberThatNeverReads) {
  const Running server({kKv});
  Wire deaf = Subscribed(server);
  Wire keen = Subscribed(server);
  Wire publisher(server.port());
  const std::string text = Pattern(1 << 20);
  const std::string message = Array({"message", "c", text});
  int count = 0;
  do {
    ASSERT_LT(++count, 100);
    publisher.Send(Array({"PUBLISH", "c", text}));
    ASSERT_TRUE(keen.Receive(message.size()) == message);
  } while (publisher.Receive(4) == ":2\r\n");
  EXPECT_GT(count, 32);
  EXPECT_TRUE(deaf.Receive().ends_with("<reset>"));

  keen.Close();
  EXPECT_TRUE(Eventually(
      [&] { return Answers(publisher, "PUBLISH c m\n", ":0\r\n") ? 1 : 0; }));
}

// Parsing from the start each time would take hours here.
TEST(Parser, ResumesWhereItStopped) {
  const std::string request = absl::StrCat(
      "*", 200'000, "\r\n", Repeat(Bulk(""), 199'999), Bulk("last"));
  Parser parser;
  for (size_t size = 0; size < request.size(); size += 5) {
    ASSERT_EQ(parser.Parse({request.data(), size}), Parser::kIncomplete);
  }
  ASSERT_EQ(parser.Parse(request), Parser::kRequest);
  EXPECT_EQ(parser.arguments().size(), 200'000);
  EXPECT_EQ(parser.arguments().back(), "last");
}

TEST(Parser, KeepsItsLimitsExactly) {
  EXPECT_EQ(Parser().Parse("*1048576\r\n$67108864\r\n"), Parser::kIncomplete);
  const std::string line(kMaxLine - 1, 'x');
  EXPECT_EQ(Parser().Parse(line + "\n"), Parser::kRequest);
  EXPECT_EQ(Parser().Parse(line + "x\n"), Parser::kMalformed);

  const std::string start = "*2\r\n" + Bulk(std::string(40 << 20, 'x'));
  const size_t room = kMaxRequest - start.size() - 13;
  EXPECT_EQ(Parser().Parse(absl::StrCat(start, "$", room, "\r\n")),
            Parser::kIncomplete);
  EXPECT_EQ(Parser().Parse(absl::StrCat(start, "$", room + 1, "\r\n")),
            Parser::kMalformed);
}

}  // namespace
}  // namespace kv
