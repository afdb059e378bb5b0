#include "pollen/bench/kv_method.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "pollen/bench/child_process.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/echo_server.h"
#include "pollen/bench/resources.h"
#include "pollen/bench/workload.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::bench {
namespace {

constexpr std::array<std::string_view, 3> kCommands = {"SET", "GET", "INCR"};
constexpr int kConnections = 50;
constexpr int kKeys = 1000;
constexpr int kValueBytes = 64;

struct Load {
  int connections;
  int keys;
  int pipeline;
};

bool HaveClients() {
  static const bool kHave = [] {
    std::string why = WhyMissing("redis-benchmark");
    if (why.empty()) why = WhyMissing("redis-cli");
    if (!why.empty()) std::cerr << "\nskipping the kv rows: " << why << "\n";
    return why.empty();
  }();
  return kHave;
}

// Redis takes port 0 to mean no TCP at all.
absl::StatusOr<uint16_t> FreePort() {
  const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* const raw = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(probe.get(), raw, size) != 0 ||
      getsockname(probe.get(), raw, &size) != 0) {
    return absl::ErrnoToStatus(errno, "finding a free port");
  }
  return ntohs(address.sin_port);
}

absl::StatusOr<EchoServer> StartRedis() {
  const absl::StatusOr<uint16_t> port = FreePort();
  if (!port.ok()) return port.status();
  absl::StatusOr<ChildProcess> process = ChildProcess::Start(
      {kRedisServer, "--bind", "127.0.0.1", "--port", absl::StrCat(*port),
       "--save", "", "--appendonly", "no"});
  if (!process.ok()) return process.status();
  while (true) {
    const absl::StatusOr<std::string> line = process->ReadLine();
    if (!line.ok()) return line.status();
    if (absl::StrContains(*line, "Ready to accept connections")) {
      return EchoServer{*std::move(process), *port};
    }
  }
}

// Gives requests a second. redis-benchmark fails on any error reply.
absl::StatusOr<double> Benchmark(uint16_t port, const Load& load,
                                 std::string_view command, int64_t requests) {
  // Its standard error warns of any server without CONFIG, so is held back.
  absl::StatusOr<ChildProcess> client = ChildProcess::Start(
      {"sh", "-c",
       absl::StrFormat("exec redis-benchmark -h 127.0.0.1 -p %d -c %d -r %d "
                       "-P %d -d %d -t %s -n %d --csv 2>&1",
                       port, load.connections, load.keys, load.pipeline,
                       kValueBytes, command, requests)});
  if (!client.ok()) return client.status();
  for (std::string said;;) {
    const absl::StatusOr<std::string> line = client->ReadLine();
    if (!line.ok()) {
      return absl::InternalError(
          absl::StrCat("redis-benchmark: ", line.status().message(), said));
    }
    const std::vector<std::string> fields =
        absl::StrSplit(*line, absl::ByAnyChar("\","), absl::SkipEmpty());
    if (double rate = 0; fields.size() > 1 && fields[0] == command &&
                         absl::SimpleAtod(fields[1], &rate)) {
      // It counts whole milliseconds, so a tiny run can take none.
      return std::min(rate, 1000 * static_cast<double>(requests));
    }
    absl::StrAppend(&said, "; ", *line);
  }
}

// Reads every key back. Values must be whole, and no INCR lost or doubled.
absl::Status CheckKeys(uint16_t port, const Load& load, int64_t increments) {
  absl::StatusOr<ChildProcess> client = ChildProcess::Start(
      {"redis-cli", "-h", "127.0.0.1", "-p", absl::StrCat(port)});
  if (!client.ok()) return client.status();
  std::string script = "PING";
  for (int key = 0; key < load.keys; ++key) {
    absl::StrAppendFormat(&script, "\nGET key:%012d\nGET counter:%012d", key,
                          key);
  }
  if (absl::Status status = client->WriteLine(script); !status.ok()) {
    return status;
  }
  const auto replies = client->Finish();
  if (!replies.ok()) return replies.status();
  int values = 0;
  int others = 0;
  int64_t counted = 0;
  for (const std::string& reply : *replies) {
    if (reply.size() == kValueBytes) {
      ++values;
    } else if (int64_t count = 0; absl::SimpleAtoi(reply, &count)) {
      counted += count;
    } else if (!reply.empty() && reply != "PONG") {
      ++others;
    }
  }
  if (values > 0 && others == 0 && counted == increments) {
    return absl::OkStatus();
  }
  return absl::DataLossError(absl::StrFormat(
      "the server holds %d whole values and %d others, and counted %d of %d "
      "increments",
      values, others, counted, increments));
}

absl::StatusOr<Sample> Drive(const EchoServer& server, const Load& load,
                             const Settings& settings) {
  // Whole batches, or redis-benchmark sends more requests than it was told to.
  const int64_t batch = int64_t{load.connections} * load.pipeline;
  int64_t requests = batch;
  if (!settings.tiny) {  // Warms up, and finds what fills the window.
    const auto rate = Benchmark(server.port, load, "SET", 50 * batch);
    if (!rate.ok()) return rate.status();
    const double wanted = *rate * absl::ToDoubleSeconds(settings.window);
    requests += static_cast<int64_t>(wanted) / batch * batch;
  }
  Sample sample;
  for (const std::string_view command : kCommands) {
    const auto before = CpuTime(server.process.pid());
    if (!before.ok()) return before.status();
    const auto rate = Benchmark(server.port, load, command, requests);
    if (!rate.ok()) return rate.status();
    const auto after = CpuTime(server.process.pid());
    if (!after.ok()) return after.status();
    sample.push_back(*rate / 1000);
    sample.push_back(absl::ToDoubleNanoseconds(*after - *before) /
                     static_cast<double>(requests));
  }
  absl::Status status = CheckKeys(server.port, load, requests);
  if (!status.ok()) return status;
  return sample;
}

absl::StatusOr<Sample> Measure(const Contender& contender,
                               const Settings& settings, int pipeline) {
  if (contender.kv_server.empty() || !HaveClients()) {
    return absl::UnimplementedError("no server, or no client");
  }
  const std::vector<int> cpus = AllowedCpus();
  const absl::Cleanup unpin = [&] { RunOnCpus(cpus).IgnoreError(); };
  absl::Status placed = RunOnCpus(ServerCpus(cpus, contender.threads));
  if (!placed.ok()) return placed;
  const absl::StatusOr<EchoServer> server =
      contender.kv_server.front() == kRedisServer
          ? StartRedis()
          : StartEchoServer(contender.kv_server);
  if (!server.ok()) return server.status();
  placed = RunOnCpus({cpus.back()});
  if (!placed.ok()) return placed;
  return Drive(*server,
               {.connections = settings.Scaled(kConnections),
                .keys = settings.Scaled(kKeys),
                .pipeline = pipeline},
               settings);
}

}  // namespace

Method KvSpeed(int pipeline) {
  std::vector<Metric> metrics;
  for (const std::string_view command : kCommands) {
    metrics.push_back({absl::StrCat(command, " k/s"), Metric::kHigher});
    metrics.push_back({absl::StrCat(command, " CPU ns")});
  }
  return {std::move(metrics),
          [pipeline](const Contender& contender, const Settings& settings) {
            return Measure(contender, settings, pipeline);
          }};
}

std::string WhyMissing(const std::string& program) {
  return OutputOf({program, "--version"}).ok() ? ""
                                               : program + " is not on PATH";
}

}  // namespace pollen::bench
