// The floor under a wake between threads: two threads with no runtime, each of
// which sleeps until the other wakes it. A worker, as contender.h defines one.
//
//   bare_threads [--epoll]
//
// Both sleep on a futex. With --epoll one sleeps in epoll_wait, as a thread
// must if it also serves sockets.

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string_view>
#include <thread>

#include "pollen/bench/worker_protocol.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::bench {
namespace {

int Check(int result, const char* call) {
  if (result < 0 && errno != EINTR) {
    std::perror(call);
    std::abort();
  }
  return result;
}

// Not std::atomic::wait, which spins before it sleeps.
class FutexBell {
 public:
  void Sleep(std::atomic<int>& word, int value) {
    syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr);
  }
  void Ring(std::atomic<int>& word) {
    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
  }
};

// Edge-triggered, so that the eventfd need never be read.
class EpollBell {
 public:
  EpollBell() {
    epoll_event event = {.events = EPOLLIN | EPOLLET, .data = {}};
    Check(epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, event_.get(), &event),
          "epoll_ctl");
  }

  void Sleep(std::atomic<int>& /*word*/, int /*value*/) {
    epoll_event event;
    Check(epoll_wait(epoll_.get(), &event, 1, -1), "epoll_wait");
  }
  void Ring(std::atomic<int>& /*word*/) {
    Check(eventfd_write(event_.get(), 1), "eventfd_write");
  }

 private:
  Descriptor epoll_{Check(epoll_create1(0), "epoll_create1")};
  Descriptor event_{Check(eventfd(0, 0), "eventfd")};
};

// Carries one value at a time, and makes a system call only to sleep or to wake
// a sleeper.
template <typename Bell>
class Mailbox {
 public:
  void Put(int64_t value) {
    value_ = value;
    // Publishes value_ to the acquire in Take().
    if (state_.exchange(kFull, std::memory_order_release) == kAsleep) {
      bell_.Ring(state_);
    }
  }

  int64_t Take() {
    while (state_.exchange(kAsleep, std::memory_order_acquire) != kFull) {
      bell_.Sleep(state_, kAsleep);
    }
    // Relaxed: the next Put() waits for this thread's reply.
    state_.store(kEmpty, std::memory_order_relaxed);
    return value_;
  }

 private:
  enum State { kEmpty, kAsleep, kFull };

  std::atomic<int> state_ = kEmpty;
  int64_t value_ = 0;
  Bell bell_;
};

template <typename Bell>
std::optional<Answer> RoundTrips(const Request& request) {
  if (request.routine != "foreign_wake" &&
      request.routine != "spawn_blocking") {
    return std::nullopt;
  }
  const int64_t trips = request.size * request.count;
  Mailbox<FutexBell> ping;
  Mailbox<Bell> pong;
  const Stopwatch stopwatch;
  std::thread partner([&] {
    for (int64_t i = 0; i < trips; ++i) pong.Put(ping.Take() + 1);
  });
  int64_t ball = 0;
  for (int64_t i = 0; i < trips; ++i) {
    ping.Put(ball);
    ball = pong.Take();
  }
  partner.join();
  return stopwatch.Stop(ball);
}

}  // namespace
}  // namespace pollen::bench

int main(int argc, char** argv) {
  namespace bench = pollen::bench;
  if (argc == 1) {
    return bench::AnswerRequests(bench::RoundTrips<bench::FutexBell>);
  }
  if (argc == 2 && std::string_view(argv[1]) == "--epoll") {
    return bench::AnswerRequests(bench::RoundTrips<bench::EpollBell>);
  }
  std::cerr << "usage: bare_threads [--epoll]\n";
  return 1;
}
