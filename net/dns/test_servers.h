// What the DNS tests ask. No resolver of theirs knows the machine's servers.

#ifndef POLLEN_NET_DNS_TEST_SERVERS_H_
#define POLLEN_NET_DNS_TEST_SERVERS_H_

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <fstream>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/net/dns/resolver.h"
#include "pollen/net/socket_address.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/source.h"

namespace pollen::dns_testing {

struct BoundSocket {
  Descriptor descriptor;  // Empty if the machine lacks the family.
  SocketAddress address;
};

inline BoundSocket BindLoopback(int type, std::string_view host = "127.0.0.1") {
  RawAddress raw = SocketAddress::Parse(host, 0)->ToRaw();
  Descriptor socket(::socket(raw.storage.ss_family, type | SOCK_CLOEXEC, 0));
  if (::bind(socket.get(), raw.get(), raw.size) != 0) return {};
  ::getsockname(socket.get(), raw.get(), &raw.size);
  return {std::move(socket), SocketAddress::FromRaw(raw)};
}

inline std::string WriteFile(std::string_view name, std::string_view text) {
  std::string path = absl::StrCat(testing::TempDir(), name, ".", ::getpid());
  std::ofstream(path) << text;
  return path;
}

// Only `server` is asked, and unless a test says so nothing is asked twice.
inline ResolverOptions OptionsFor(const SocketAddress& server) {
  return {.servers = {server.ToString()},
          .hosts_file = "/dev/null",
          .resolv_conf = "/dev/null",
          .search_domains = std::vector<std::string>(),
          .timeout = absl::InfiniteDuration()};
}

// A server that misbehaves as dnsmasq cannot. A question, such as "AAAA
// a.test", gets no reply until the test has supplied one.
class ScriptedServer {
 public:
  struct Reply {
    std::vector<std::string> addresses = {};
    char code = 0;
  };
  static constexpr char kServerFailure = 2;
  static constexpr char kNoName = 3;

  ScriptedServer() : thread_([this] { Serve(); }) {}
  ~ScriptedServer() {
    Send("", socket_.address.ToRaw());
    thread_.join();
  }

  const SocketAddress& address() const { return socket_.address; }
  ResolverOptions options() const { return OptionsFor(address()); }

  // It also answers those who are waiting.
  void Set(const std::string& question, Reply reply) {
    const std::lock_guard lock(mutex_);
    replies_[question] = std::move(reply);
    for (Query& query : queries_) {
      if (query.question == question && !query.answered) Answer(query);
    }
  }

  std::vector<std::string> questions() {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> all;
    all.reserve(queries_.size());
    for (const Query& query : queries_) all.push_back(query.question);
    return all;
  }

 private:
  struct Query {
    std::string question;
    std::string packet;  // The header and the question.
    RawAddress sender;
    bool answered = false;
  };

  void Serve() {
    while (true) {
      std::array<char, 512> bytes{};
      Query query;
      if (::recvfrom(socket_.descriptor.get(), bytes.data(), bytes.size(), 0,
                     query.sender.get(), &query.sender.size) == 0) {
        return;
      }
      std::string name;
      size_t at = 12;
      for (; bytes[at] != 0; at += 1 + bytes[at]) {
        absl::StrAppend(&name, name.empty() ? "" : ".",
                        std::string_view(&bytes[at + 1], bytes[at]));
      }
      if (name.empty()) continue;  // The call was interrupted.
      query.question = absl::StrCat(bytes[at + 2] == 1 ? "A " : "AAAA ", name);
      query.packet.assign(bytes.data(), at + 5);
      const std::lock_guard lock(mutex_);
      Answer(queries_.emplace_back(std::move(query)));
    }
  }

  void Answer(Query& query) {
    const auto entry = replies_.find(query.question);
    if (entry == replies_.end()) return;
    query.answered = true;
    const Reply& reply = entry->second;
    std::string packet = query.packet;
    packet[2] = '\x81';  // A response.
    packet[3] = reply.code;
    packet[7] = static_cast<char>(reply.addresses.size());
    packet[11] = 0;  // No EDNS record.
    const bool ipv4 = query.question.starts_with("A ");
    for (const std::string& text : reply.addresses) {
      const RawAddress raw = SocketAddress::Parse(text, 0)->ToRaw();
      const char size = ipv4 ? 4 : 16;
      // The question's name, type and class, a TTL, and the data's length.
      packet += "\xc0\x0c" + query.packet.substr(query.packet.size() - 4);
      packet += {0, 0, 0, 60, 0, size};
      packet.append(reinterpret_cast<const char*>(raw.get()) +
                        (ipv4 ? offsetof(sockaddr_in, sin_addr)
                              : offsetof(sockaddr_in6, sin6_addr)),
                    size);
    }
    Send(packet, query.sender);
  }

  void Send(std::string_view packet, const RawAddress& to) const {
    ::sendto(socket_.descriptor.get(), packet.data(), packet.size(), 0,
             to.get(), to.size);
  }

  const BoundSocket socket_ = BindLoopback(SOCK_DGRAM);
  std::mutex mutex_;
  std::map<std::string, Reply> replies_;
  std::vector<Query> queries_;
  std::thread thread_;
};

}  // namespace pollen::dns_testing

#endif  // POLLEN_NET_DNS_TEST_SERVERS_H_
