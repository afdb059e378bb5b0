#include "pollen/os/signals.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/support.h"
#include "pollen/os/pipe.h"
#include "pollen/pollen.h"
#include "pollen/runtime/runtime.h"

namespace pollen {
namespace {

using conformance::PollOnce;

class SignalsTest : public conformance::PairingTest {
 protected:
  int Next(Signals& signals) { return BlockOn(signals.Next()).value(); }

  bool HasOne(Signals& signals) {
    auto next = signals.Next();
    return BlockOn(PollOnce(next));
  }
};
POLLEN_TEST_EVERY_PAIRING(SignalsTest);

auto HandlerOf(int number) {
  struct sigaction current{};
  sigaction(number, nullptr, &current);
  return current.sa_handler;
}

TEST_P(SignalsTest, ASignalToTheProcessWakesAWaitingTask) {
  Signals signals = Signals::Listen({SIGTERM, SIGINT}).value();
  const auto send = []() -> Async<void> {
    // From a thread that cannot take it, so that a resting one has to.
    std::thread([] {
      sigset_t all;
      sigfillset(&all);
      pthread_sigmask(SIG_BLOCK, &all, nullptr);
      kill(getpid(), SIGTERM);
    }).join();
    co_return;
  };
  for (int round = 0; round < 20; ++round) {
    auto [number, sent] = BlockOn(Join(signals.Next(), send()));
    EXPECT_EQ(number.value(), SIGTERM);
  }
}

TEST_P(SignalsTest, EachListenerInEachRuntimeGetsItsOwnSignals) {
  Runtime other = NewRuntime();
  Signals both = Signals::Listen({SIGUSR1, SIGUSR2, SIGUSR1}).value();
  Signals second = Signals::Listen({SIGUSR2}).value();
  raise(SIGUSR1);
  raise(SIGUSR2);
  EXPECT_EQ(other.BlockOn(second.Next()).value(), SIGUSR2);
  EXPECT_EQ(Next(both), SIGUSR1);
  EXPECT_EQ(Next(both), SIGUSR2);
  EXPECT_FALSE(HasOne(both));
}

TEST_P(SignalsTest, ADroppedNextLosesNothing) {
  Signals signals = Signals::Listen({SIGUSR1}).value();
  {
    auto next = signals.Next();
    EXPECT_FALSE(BlockOn(PollOnce(next)));
    raise(SIGUSR1);
  }
  EXPECT_TRUE(HasOne(signals));
}

TEST_P(SignalsTest, AFloodCountsAsOneAndHidesNoOther) {
  Signals signals = Signals::Listen({SIGUSR1, SIGUSR2}).value();
  for (int i = 0; i < 100; ++i) raise(SIGUSR1);
  raise(SIGUSR2);
  EXPECT_EQ(Next(signals), SIGUSR1);
  raise(SIGUSR1);
  EXPECT_EQ(Next(signals), SIGUSR2);
  EXPECT_EQ(Next(signals), SIGUSR1);
  EXPECT_FALSE(HasOne(signals));
}

TEST_P(SignalsTest, ANewListenerInheritsNothingFromAnOldOne) {
  {
    const Signals old = Signals::Listen({SIGUSR1}).value();
    raise(SIGUSR1);
  }
  Signals signals = Signals::Listen({SIGUSR1}).value();
  EXPECT_FALSE(HasOne(signals));
  raise(SIGUSR1);
  EXPECT_TRUE(HasOne(signals));
}

TEST_P(SignalsTest, AForkedChildDiesOfASignalThatTheParentNeverSees) {
  Signals signals = Signals::Listen({SIGTERM}).value();
  const pid_t child = fork();
  if (child == 0) {
    // After a fork, TSan runs a handler only at the next atomic operation.
    static std::atomic<int> survived = 0;
    raise(SIGTERM);
    _exit(++survived);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM) << status;
  EXPECT_FALSE(HasOne(signals));
}

TEST_P(SignalsTest, NextFailsOnceItsRuntimeHasEnded) {
  Signals signals = Signals::Listen({SIGUSR1}).value();
  EXPECT_FALSE(HasOne(signals));
  EndRuntime();
  EXPECT_EQ(NewRuntime().BlockOn(signals.Next()).status().code(),
            absl::StatusCode::kFailedPrecondition);
}

TEST(Signals, TheLastListenerRestoresThePreviousHandler) {
  static std::atomic<int> calls;
  calls = 0;
  const auto before = signal(SIGUSR1, [](int) { ++calls; });
  std::optional<Signals> first = Signals::Listen({SIGUSR1}).value();
  std::optional<Signals> second = Signals::Listen({SIGUSR1}).value();
  first.reset();
  raise(SIGUSR1);
  EXPECT_EQ(calls, 0);
  second.reset();
  raise(SIGUSR1);
  EXPECT_EQ(calls, 1);
  signal(SIGUSR1, before);
}

TEST(Signals, AHandlerInstalledLaterStays) {
  const auto before = HandlerOf(SIGUSR1);
  {
    const Signals signals = Signals::Listen({SIGUSR1}).value();
    signal(SIGUSR1, SIG_IGN);
  }
  EXPECT_EQ(signal(SIGUSR1, before), SIG_IGN);
}

TEST(Signals, RefusesWhatItCannotCatchAndChangesNothing) {
  const auto before = HandlerOf(SIGUSR1);
  for (const auto& [number, why] : {std::pair(SIGKILL, "cannot be caught"),
                                    {SIGSTOP, "cannot be caught"},
                                    {SIGSEGV, "cannot go on"},
                                    {0, "no such signal"},
                                    {-1, "no such signal"},
                                    {127, "no such signal"},
                                    {1 << 20, "no such signal"}}) {
    const absl::Status status = Signals::Listen({SIGUSR1, number}).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
    EXPECT_NE(status.message().find(why), std::string::npos) << status;
    EXPECT_NE(status.message().find(std::to_string(number)), std::string::npos);
    EXPECT_EQ(HandlerOf(SIGUSR1), before);
  }
  EXPECT_EQ(Signals::Listen({}).status().code(),
            absl::StatusCode::kInvalidArgument);
}

// Each new pipe takes the numbers of the listener that has just gone, so a late
// handler would write into it.
TEST(Signals, AHandlerNeverWritesToAListenerThatHasGone) {
  const Signals keeper = Signals::Listen({SIGUSR1}).value();
  std::atomic<bool> done = false;
  std::atomic<bool> flooding = false;
  std::thread flood([&] {
    while (!done) flooding = raise(SIGUSR1) == 0;
  });
  EXPECT_TRUE(conformance::Eventually([&] { return flooding.load(); }));
  int strays = 0;
  for (int round = 0; round < 2000; ++round) {
    EXPECT_TRUE(Signals::Listen({SIGUSR1}).ok());
    const Pipe pipe = MakePipe().value();
    char byte = 0;
    if (read(pipe.reader.native_handle(), &byte, 1) > 0) ++strays;
  }
  done = true;
  flood.join();
  EXPECT_EQ(strays, 0);
}

}  // namespace
}  // namespace pollen
