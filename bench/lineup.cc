#include "pollen/bench/lineup.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "pollen/bench/child_process.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/echo_server.h"
#include "pollen/bench/kv_method.h"

namespace pollen::bench {
namespace {

constexpr char kWorker[] = "/bench/pollen_worker";
constexpr char kCurrentThread[] = "Tokio current_thread";
constexpr char kMultiThread[] = "Tokio multi_thread";
constexpr char kBareThreads[] = "bare threads";

std::string AsioFamily(int threads) {
  return absl::StrCat("Asio ", threads, threads == 1 ? " thread" : " threads");
}

std::string BareCFamily(std::string_view reactor) {
  return absl::StrCat("C ", reactor);
}

Contender Pairing(const std::string& root, const std::string& executor,
                  const std::string& reactor, int threads) {
  const bool single = executor == "single_thread";
  if (single) threads = 1;
  const auto with_flags = [&](const std::string& program) {
    return Command{root + program, "--pollen_executor=" + executor,
                   "--pollen_reactor=" + reactor,
                   absl::StrCat("--pollen_threads=", threads)};
  };
  Contender pairing = {
      .names = {absl::StrCat(executor, "+", reactor), executor, reactor, "all"},
      .threads = threads,
      .emulated = reactor == "kqueue",  // The matrix runs only on Linux.
      .worker = with_flags(kWorker),
      .server = with_flags("/examples/echo/echo"),
      .kv_server = with_flags("/examples/kv/kv"),
      .spin_flags = {"--pollen_spin=200us"},
      .rivals = {single ? kCurrentThread : kMultiThread, AsioFamily(threads),
                 kBareThreads, kRedisServer},
  };
  // The C servers have one core, so only a pairing with one core compares.
  if (threads == 1) pairing.rivals.push_back(BareCFamily(reactor));
  return pairing;
}

Contender BareC(const std::string& root, std::string_view reactor) {
  Contender peer = {
      .names = {BareCFamily(reactor)},
      .server = {absl::StrCat(root, "/bench/peers/", reactor, "_echo")},
      .spin_flags = {"--spin"},
      .family = BareCFamily(reactor),
  };
  peer.unavailable = StartEchoServer(peer.server).status().message();
  return peer;
}

Contender Tokio(const std::string& family, const Command& command,
                int threads) {
  return {.names = {family},
          .threads = threads,
          .worker = command,
          .server = command,
          .family = family};
}

Contender Asio(const absl::StatusOr<std::string>& program, int threads) {
  return {.names = {AsioFamily(threads)},
          .unavailable = program.ok() ? "" : "it could not be built",
          .threads = threads,
          .worker = {program.value_or(""), absl::StrCat(threads)},
          .family = AsioFamily(threads)};
}

Contender BareThreads(std::string_view sleep, Command worker) {
  return {.names = {absl::StrCat(kBareThreads, " ", sleep)},
          .threads = 2,
          .worker = std::move(worker),
          .family = kBareThreads};
}

Contender Redis() {
  return {.names = {kRedisServer},
          .unavailable = WhyMissing(kRedisServer),
          .kv_server = {kRedisServer},
          .family = kRedisServer};
}

Contender WithMimalloc(Contender peer, const std::string& library) {
  peer.names = {peer.name() + " mimalloc"};
  if (library.empty()) peer.unavailable = "apt has no libmimalloc here";
  for (Command* command : {&peer.worker, &peer.server}) {
    if (command->empty()) continue;
    command->insert(command->begin(), {"env", "LD_PRELOAD=" + library});
  }
  return peer;
}

// The path of what provision.sh calls `name`, or "" if it has none to give.
absl::StatusOr<std::string> Provision(const std::string& root,
                                      const std::string& name) {
  const auto lines =
      OutputOf({root + "/bench/peers/provision.sh", name}, absl::Minutes(20));
  if (!lines.ok()) return lines.status();
  return lines->empty() ? "" : lines->front();
}

}  // namespace

absl::StatusOr<std::vector<Contender>> FindPairings(const std::string& root,
                                                    int threads) {
  const auto lines = OutputOf({root + kWorker, "--list"});
  if (!lines.ok()) return lines.status();
  std::vector<Contender> pairings;
  for (const std::string& line : *lines) {
    std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(' ', 2));
    fields.resize(3);
    pairings.push_back(Pairing(root, fields[0], fields[1], threads));
    pairings.back().unavailable = fields[2];
  }
  return pairings;
}

absl::StatusOr<std::vector<Contender>> FindPeers(
    const std::string& root, int threads,
    const std::vector<Contender>& pairings) {
  const absl::StatusOr<std::string> tokio = Provision(root, "tokio");
  if (!tokio.ok()) return tokio.status();
  const absl::StatusOr<std::string> mimalloc = Provision(root, "mimalloc");
  if (!mimalloc.ok()) return mimalloc.status();
  // A machine without conda can still compare with the others.
  const absl::StatusOr<std::string> asio = Provision(root, "asio");

  std::vector<Contender> runtimes = {
      Tokio(kCurrentThread, {*tokio}, 1),
      Tokio(kMultiThread, {*tokio, absl::StrCat("--threads=", threads)},
            threads),
      Asio(asio, 1),
  };
  if (threads > 1) runtimes.push_back(Asio(asio, threads));
  std::vector<Contender> peers;
  for (const Contender& runtime : runtimes) {
    peers.push_back(runtime);
    peers.push_back(WithMimalloc(runtime, *mimalloc));
  }
  const std::string bare_threads = root + "/bench/peers/bare_threads";
  peers.push_back(BareThreads("futex", {bare_threads}));
  peers.push_back(BareThreads("epoll", {bare_threads, "--epoll"}));
  peers.push_back(BareC(root, "epoll"));
  peers.push_back(BareC(root, "io_uring"));
  peers.push_back(Redis());
  std::erase_if(peers, [&](const Contender& peer) {
    return std::ranges::none_of(pairings, [&](const Contender& pairing) {
      return std::ranges::count(pairing.rivals, peer.family) > 0;
    });
  });
  return peers;
}

}  // namespace pollen::bench
