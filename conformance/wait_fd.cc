// WaitFd: bare readiness of descriptors that the caller owns.

#include <fcntl.h>
#include <stdlib.h>  // NOLINT(modernize-deprecated-headers): POSIX ptys.
#include <sys/socket.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/eventfd.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "pollen/conformance/conformance.h"
#include "pollen/conformance/support.h"
#include "pollen/pollen.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::conformance {
namespace {

using enum Interest;
using Outcome = absl::StatusOr<Readiness>;

constexpr Readiness kReadable{.readable = true};
constexpr Readiness kWritable{.writable = true};
constexpr Readiness kBoth{.readable = true, .writable = true};

// Blocking descriptors. The tests wait on `ours`.
struct Ends {
  Descriptor ours;
  Descriptor theirs;
};

Ends Sockets(int type = SOCK_STREAM) {
  std::array<int, 2> fds{};
  EXPECT_EQ(::socketpair(AF_UNIX, type, 0, fds.data()), 0);
  return {Descriptor(fds[0]), Descriptor(fds[1])};
}

Ends Pipe(Direction ours) {
  std::array<int, 2> fds{};
  EXPECT_EQ(::pipe(fds.data()), 0);
  if (ours == Direction::kWrite) std::swap(fds[0], fds[1]);
  return {Descriptor(fds[0]), Descriptor(fds[1])};
}

Ends Terminal() {
  Descriptor master(::posix_openpt(O_RDWR | O_NOCTTY));
  EXPECT_TRUE(::grantpt(master.get()) == 0 && ::unlockpt(master.get()) == 0);
  Descriptor slave(::open(::ptsname(master.get()), O_RDWR | O_NOCTTY));
  return {std::move(slave), std::move(master)};
}

// A whole line for a terminal, and a whole count for an eventfd.
constexpr std::array<char, 8> kMessage = {0, 0, 0, 0, 0, 0, 0, '\n'};

void Send(const Descriptor& to) {
  EXPECT_EQ(::write(to.get(), kMessage.data(), kMessage.size()), 8);
}

// A count, or an errno negated.
ssize_t Receive(const Descriptor& from) {
  std::array<char, kMessage.size()> bytes{};
  ssize_t count = 0;
  do {
    count = ::read(from.get(), bytes.data(), bytes.size());
  } while (count < 0 && errno == EINTR);
  return count < 0 ? -errno : count;
}

// Repeats `transfer`, which is read or write, until it would block.
template <typename Transfer>
void Exhaust(const Descriptor& descriptor, Transfer transfer) {
  std::array<char, 16 << 10> bytes{};
  ::fcntl(descriptor.get(), F_SETFL, O_NONBLOCK);
  while (transfer(descriptor.get(), bytes.data(), bytes.size()) > 0) continue;
  ::fcntl(descriptor.get(), F_SETFL, 0);
}

Ends Full(Ends ends) {
  Exhaust(ends.ours, ::write);
  return ends;
}

// A wait in a task of its own, so that only the reactor can have it polled.
class Waiting {
 public:
  Waiting(Runtime& runtime, const Descriptor& descriptor, Interest interest)
      : task_(runtime.Spawn(
            PollFn([this, wait = WaitFd(descriptor.get(), interest)](
                       Context& cx) mutable {
              Poll<Outcome> outcome = wait.poll(cx);
              ++polls_;
              return outcome;
            }))) {}

  int polls() const { return polls_; }

  Async<void> Started() {
    return Until([this] { return polls_ > 0; });
  }

  Async<Outcome> Finished() { co_return co_await Timeout(kHang, task_); }

 private:
  std::atomic<int> polls_ = 0;
  JoinHandle<Outcome> task_;
};

// Polls `wait` once with a waker that counts, and expects Pending.
Future auto Begin(WaitFdFuture& wait, std::shared_ptr<std::atomic<int>> wakes) {
  return PollFn([&wait, wakes = std::move(wakes)](Context& cx) -> Poll<void> {
    if (cx.ShouldYield()) return Pending();
    const Waker waker = MakeWaker([wakes] { ++*wakes; });
    Context inner = cx.WithWaker(waker);
    EXPECT_TRUE(wait.poll(inner).is_pending());
    return Ready();
  });
}

std::shared_ptr<std::atomic<int>> NewCount() {
  return std::make_shared<std::atomic<int>>(0);
}

// Empty unless the first poll is ready.
Async<std::optional<Readiness>> ReadyNow(int fd, Interest interest) {
  co_await Yield();  // For a fresh budget.
  WaitFdFuture wait = WaitFd(fd, interest);
  const Poll<Outcome> outcome = co_await PollFn([&](Context& cx) {
    return Poll<Poll<Outcome>>(std::in_place, wait.poll(cx));
  });
  if (outcome.is_pending()) co_return std::nullopt;
  co_return outcome->value();
}

TEST_P(Conformance, WaitFdIsReadyAgainUntilTheDescriptorIsDrained) {
  BlockOn([]() -> Async<void> {
    const Ends ends = Sockets();
    const int fd = ends.ours.get();
    EXPECT_EQ(co_await ReadyNow(fd, kRead), std::nullopt);
    EXPECT_EQ(co_await ReadyNow(fd, kReadWrite), kWritable);
    Send(ends.theirs);
    Send(ends.theirs);
    for (int left = 2; left > 0; --left) {
      EXPECT_EQ(co_await ReadyNow(fd, kRead), kReadable);
      EXPECT_EQ(co_await ReadyNow(fd, kWrite), kWritable);
      EXPECT_EQ(co_await ReadyNow(fd, kReadWrite), kBoth);
      Receive(ends.ours);
    }
    EXPECT_EQ(co_await ReadyNow(fd, kRead), std::nullopt);
  });
}

TEST_P(Conformance, WaitFdFindsFilesAlwaysReady) {
  std::string path = ::testing::TempDir() + "wait_fd_XXXXXX";
  const Descriptor file(::mkstemp(path.data()));
  ::unlink(path.c_str());
  EXPECT_EQ(BlockOn(ReadyNow(file.get(), kReadWrite)), kBoth);
  const Descriptor null(::open("/dev/null", O_RDWR));
  EXPECT_EQ(BlockOn(ReadyNow(null.get(), kReadWrite)), kBoth);
}

struct Scenario {
  const char* name;
  Ends ends;
  Interest interest;
  std::function<void(Ends&)> cause;
  Readiness expected;
};

std::vector<Scenario> Scenarios() {
  const auto send = [](Ends& ends) { Send(ends.theirs); };
  const auto drain = [](Ends& ends) { Exhaust(ends.theirs, ::read); };
  const auto hang_up = [](Ends& ends) { ends.theirs = Descriptor(); };
  const auto half_close = [](Ends& ends) {
    ::shutdown(ends.theirs.get(), SHUT_WR);
  };
  Ends half_closed = Full(Sockets());
  half_close(half_closed);
  Ends unread = Full(Sockets());
  send(unread);
  const auto reader = [] { return Pipe(Direction::kRead); };
  const auto writer = [] { return Full(Pipe(Direction::kWrite)); };

  std::vector<Scenario> all;
  const auto add = [&](Scenario scenario) {
    all.push_back(std::move(scenario));
  };
  add({"stream", Sockets(), kRead, send, kReadable});
  add({"datagram", Sockets(SOCK_DGRAM), kRead, send, kReadable});
  add({"end of stream", Sockets(), kRead, half_close, kReadable});
  add({"half-closed", std::move(half_closed), kWrite, drain, kWritable});
  add({"unread input", std::move(unread), kWrite, drain, kWritable});
  add({"either, input", Full(Sockets()), kReadWrite, send, kReadable});
  add({"either, room", Full(Sockets()), kReadWrite, drain, kWritable});
  add({"either, hang-up", Full(Sockets()), kReadWrite, hang_up, kBoth});
  add({"pipe input", reader(), kRead, send, kReadable});
  add({"pipe room", writer(), kWrite, drain, kWritable});
  add({"pipe hang-up", reader(), kRead, hang_up, kReadable});
  add({"pipe error", writer(), kWrite, hang_up, kWritable});
  add({"terminal input", Terminal(), kRead, send, kReadable});
  add({"terminal hang-up", Terminal(), kRead, hang_up, kReadable});
#ifdef __linux__
  Ends event{Descriptor(::eventfd(0, 0)), Descriptor()};
  event.theirs = Descriptor(::dup(event.ours.get()));
  add({"eventfd", std::move(event), kRead, send, kReadable});
#endif
  return all;
}

// Fails if anything spins, or if more than `on_timer` of the waits have fallen
// back on their timer.
Async<void> ExpectQuiet(std::deque<Waiting>& waits, int on_timer = 0) {
  for (Waiting& wait : waits) co_await wait.Started();
  const absl::Duration before = ProcessCpuTime();
  co_await Sleep(absl::Milliseconds(60));
  EXPECT_LT(ProcessCpuTime() - before, absl::Milliseconds(30));
  const auto restless = [](const Waiting& wait) { return wait.polls() > 3; };
  EXPECT_LE(std::ranges::count_if(waits, restless), on_timer);
}

TEST_P(Conformance, WaitFdSleepsUntilEachKindOfDescriptorIsReady) {
  std::vector<Scenario> scenarios = Scenarios();
  std::deque<Waiting> waits;
  for (const Scenario& scenario : scenarios) {
    waits.emplace_back(runtime(), scenario.ends.ours, scenario.interest);
  }
  BlockOn([&]() -> Async<void> {
    // libkqueue refuses the eventfd.
    co_await ExpectQuiet(waits, GetParam().reactor == "kqueue" ? 1 : 0);
    for (Scenario& scenario : scenarios) {
      const int polls = waits.front().polls();
      scenario.cause(scenario.ends);
      EXPECT_EQ(co_await waits.front().Finished(), Outcome(scenario.expected))
          << scenario.name;
      EXPECT_GT(waits.front().polls(), polls) << scenario.name << " was early";
      waits.pop_front();
    }
  });
}

TEST_P(Conformance, WaitFdLeavesASocketsErrorForTheCaller) {
  BlockOn([&]() -> Async<void> {
    const Descriptor client(::socket(AF_INET, SOCK_STREAM, 0));
    TcpListener listener = co_await Listen();
    const RawAddress server = listener.local_address().ToRaw();
    EXPECT_TRUE(::connect(client.get(), server.get(), server.size) == 0 ||
                errno == EINTR);  // It goes on by itself.
    std::optional<TcpStream> accepted = (co_await listener.Accept()).value();
    Send(client);
    co_await ReadExactly(*accepted, 1);
    Waiting wait(runtime(), client, kRead);
    co_await wait.Started();
    accepted.reset();  // With bytes unread, which resets the connection.
    EXPECT_EQ(co_await wait.Finished(), Outcome(kReadable));
    EXPECT_EQ(Receive(client), -ECONNRESET);
  });
}

TEST_P(Conformance, WaitFdSharesADescriptorBetweenTasksAndRuntimes) {
  const Ends ends = Full(Sockets());
  Runtime other = NewRuntime(1);
  Waiting foreign(other, ends.ours, kRead);
  other.BlockOn(foreign.Started());
  BlockOn([&]() -> Async<void> {
    std::deque<Waiting> waits;
    for (const Interest interest : {kRead, kRead, kRead, kReadWrite, kWrite}) {
      waits.emplace_back(runtime(), ends.ours, interest);
    }
    co_await ExpectQuiet(waits);
    waits.pop_front();  // The others must not lose their watch with it.
    Send(ends.theirs);
    for (; waits.size() > 1; waits.pop_front()) {
      EXPECT_EQ(co_await waits.front().Finished(), Outcome(kReadable));
    }
    Exhaust(ends.theirs, ::read);
    EXPECT_EQ(co_await waits.front().Finished(), Outcome(kWritable));
  });
  EXPECT_EQ(other.BlockOn(foreign.Finished()), Outcome(kReadable));
}

TEST_P(Conformance, WaitFdWaitsOnIfTheDescriptorIsDrainedAfterItsWake) {
  BlockOn([]() -> Async<void> {
    const Ends ends = Sockets();
    WaitFdFuture wait = WaitFd(ends.ours.get(), kRead);
    for (int i = 0; i < 3; ++i) {
      const auto wakes = NewCount();
      co_await Begin(wait, wakes);
      Send(ends.theirs);
      co_await Until([&] { return *wakes > 0; });
      Receive(ends.ours);
    }
  });
}

TEST_P(Conformance, WaitFdCallsTheNewestWaker) {
  BlockOn([]() -> Async<void> {
    const Ends ends = Sockets();
    WaitFdFuture wait = WaitFd(ends.ours.get(), kRead);
    const auto older = NewCount();
    const auto newer = NewCount();
    co_await Begin(wait, older);
    co_await Begin(wait, newer);
    Send(ends.theirs);
    co_await Until([&] { return *newer > 0; });
    EXPECT_EQ(*older, 0);
  });
}

TEST_P(Conformance, WaitFdMissesNothingFromAnotherThread) {
  constexpr int kRounds = 200;
  const Ends ends = Sockets();
  std::thread echo([&] {
    while (Receive(ends.theirs) > 0) Send(ends.theirs);
  });
  BlockOn([&]() -> Async<void> {
    for (int i = 0; i < kRounds && !HasFailure(); ++i) {
      Send(ends.ours);
      // Some waits are dropped just as their event comes.
      const absl::Duration patience = absl::Microseconds(i / 4);
      if (i % 2 == 0) {
        (co_await Timeout(patience, WaitFd(ends.ours.get(), kRead)))
            .IgnoreError();
      }
      Waiting wait(runtime(), ends.ours, kRead);
      EXPECT_EQ(co_await wait.Finished(), Outcome(kReadable));
      Receive(ends.ours);
    }
  });
  ::shutdown(ends.ours.get(), SHUT_WR);
  echo.join();
}

TEST_P(Conformance, WaitFdLeavesTheDescriptorAsItWasAndFreeToClose) {
  BlockOn([]() -> Async<void> {
    for (const bool finish : {false, true}) {
      Ends ends = Sockets();
      const int fd = ends.ours.get();
      const int flags = ::fcntl(fd, F_GETFL);
      std::optional<WaitFdFuture> wait = WaitFd(fd, kRead);
      co_await Begin(*wait, NewCount());
      co_await Sleep(absl::Microseconds(200));  // Lets the reactor arm it.
      EXPECT_EQ(::fcntl(fd, F_GETFL), flags);
      if (finish) {
        Send(ends.theirs);
        EXPECT_EQ(co_await *wait, Outcome(kReadable));
        Receive(ends.ours);
      } else {
        wait.reset();
      }
      EXPECT_EQ(::fcntl(fd, F_GETFD), 0);
      ends.ours = Descriptor();
      // Blocks this worker: the end must not need another poll.
      EXPECT_TRUE(Eventually([&] {
        char byte = 0;
        return ::recv(ends.theirs.get(), &byte, 1, MSG_DONTWAIT) == 0;
      }));
    }
  });
}

TEST_P(Conformance, WaitFdGivesAReusedNumberNoOldEvent) {
  BlockOn([&]() -> Async<void> {
    const Ends old = Sockets();
    const Ends fresh = Sockets();
    const Descriptor number(::dup(old.ours.get()));
    {
      WaitFdFuture wait = WaitFd(number.get(), kRead);
      co_await Begin(wait, NewCount());
      co_await Sleep(absl::Microseconds(200));  // Lets the reactor arm it.
      Send(old.theirs);
    }
    EXPECT_EQ(::dup2(fresh.ours.get(), number.get()), number.get());
    WaitFdFuture wait = WaitFd(number.get(), kRead);
    const auto wakes = NewCount();
    co_await Begin(wait, wakes);
    Send(old.theirs);
    co_await Sleep(absl::Milliseconds(1));
    EXPECT_EQ(*wakes, 0);
    Send(fresh.theirs);
    co_await Until([&] { return *wakes > 0; });
    EXPECT_EQ(co_await ReadyNow(old.ours.get(), kRead), kReadable);
  });
}

TEST_P(Conformance, WaitFdThatIsAlwaysReadyYields) {
  const Ends ends = Sockets();
  BlockOn(PollFn([&](Context& cx) {
    int ready = 0;
    while (ready < 1000 &&
           WaitFd(ends.ours.get(), kWrite).poll(cx).is_ready()) {
      ++ready;
    }
    EXPECT_GT(ready, 0);
    EXPECT_LT(ready, 1000);
    return Ready();
  }));
}

TEST_P(Conformance, WaitFdNamesABadDescriptor) {
  const int closed = Sockets().ours.get();
  for (const int fd : {-1, closed, INT32_MAX}) {
    const absl::Status status =
        BlockOn(Timeout(kHang, WaitFd(fd, kRead))).status();
    EXPECT_EQ(ErrnoOf(status), EBADF);
    EXPECT_TRUE(status.message().starts_with("wait for descriptor " +
                                             std::to_string(fd)))
        << status;
  }
}

TEST_P(Conformance, WaitFdRidesOutAFullDescriptorTable) {
  const Ends ends = Sockets();
  BlockOn([&]() -> Async<void> {
    WaitFdFuture wait = WaitFd(ends.ours.get(), kRead);
    const FullDescriptorTable full;
    for (int i = 0; i < 2; ++i) {
      const auto wakes = NewCount();
      const Instant start = Now();
      co_await Begin(wait, wakes);
      co_await Until([&] { return *wakes > 0; });
      EXPECT_GT(Now() - start, absl::Milliseconds(5)) << "it spun";
    }
    Send(ends.theirs);
    EXPECT_EQ(co_await wait, Outcome(kReadable));
  });
}

TEST_P(Conformance, WaitFdOutlivesItsRuntime) {
  const Ends ends = Full(Sockets());
  WaitFdFuture wait = WaitFd(ends.ours.get(), kReadWrite);
  const auto wakes = NewCount();
  BlockOn(Begin(wait, wakes));
  EndRuntime();
  EXPECT_GT(*wakes, 0);
  const Outcome outcome = NewRuntime(1).BlockOn(
      Timeout(kHang, PollFn([&](Context& cx) { return wait.poll(cx); })));
  EXPECT_TRUE(absl::IsFailedPrecondition(outcome.status())) << outcome.status();
  EXPECT_EQ(::fcntl(ends.ours.get(), F_GETFD), 0);
}

TEST_P(Conformance, WaitFdMisuseIsNamed) {
  const Ends ends = Sockets();
  const auto poll_twice = [&]() -> Async<void> {
    WaitFdFuture wait = WaitFd(ends.ours.get(), kWrite);
    co_await PollOnce(wait);
    co_await PollOnce(wait);
  };
  EXPECT_DEATH(BlockOn(poll_twice), "WaitFd was polled after it returned");
  const auto move = [&]() -> Async<void> {
    WaitFdFuture wait = WaitFd(ends.ours.get(), kRead);
    co_await PollOnce(wait);
    const WaitFdFuture moved = std::move(wait);
  };
  EXPECT_DEATH(BlockOn(move), "WaitFd was moved after its first poll");
  const Waker waker;
  Context outside(waker);
  EXPECT_DEATH((void)WaitFd(ends.ours.get(), kWrite).poll(outside),
               "outside a runtime");
}

}  // namespace
}  // namespace pollen::conformance
