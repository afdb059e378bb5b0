#include "pollen/os/process.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/config.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/support.h"
#include "pollen/net/byte_stream.h"
#include "pollen/os/internal/replaced_stream.h"
#include "pollen/os/pipe.h"
#include "pollen/pollen.h"
#include "pollen/reactors/errno_status.h"

namespace pollen {
namespace {

using conformance::Eventually;
using conformance::Pattern;
using conformance::PollOnce;
using internal::ReplacedStream;

class ProcessTest : public conformance::PairingTest {
 protected:
  // Of a command that must succeed.
  std::string OutputOf(Command command) {
    const CommandResult result =
        BlockOn(RunCommand(std::move(command))).value();
    EXPECT_EQ(result.status, ExitStatus::Exited(0)) << result.error;
    return result.output;
  }
};
POLLEN_TEST_EVERY_PAIRING(ProcessTest);

// How a child is started does not depend on the pairing.
class LaunchTest : public ProcessTest {};
INSTANTIATE_TEST_SUITE_P(, LaunchTest,
                         testing::Values(conformance::EveryPairing().front()),
                         testing::PrintToStringParamName());

Command Shell(std::string script) {
  return {.program = "sh", .arguments = {"-c", std::move(script)}};
}

Child StartSleeper() {
  return Child::Start({.program = "sleep", .arguments = {"60"}}).value();
}

Child StartCat() {
  return Child::Start({.program = "cat",
                       .input = Redirect::Pipe(),
                       .output = Redirect::Pipe()})
      .value();
}

// A zombie would still take a signal.
bool IsReaped(pid_t pid) { return kill(pid, 0) != 0; }

// A new directory with a script named `tool`.
std::string DirectoryWithTool(const std::string& script, mode_t mode = 0700) {
  std::string directory = testing::TempDir() + "toolXXXXXX";
  EXPECT_NE(mkdtemp(directory.data()), nullptr);
  std::ofstream(directory + "/tool") << script;
  chmod((directory + "/tool").c_str(), mode);
  return std::filesystem::canonical(directory);
}

TEST_P(ProcessTest, RunFeedsAndDrainsEveryPipeAtOnce) {
  const std::string input = Pattern(300'000);
  const CommandResult result =
      BlockOn(RunCommand(Shell("head -c 200000 /dev/zero >&2; cat; exit 3"),
                         input, input.size()))
          .value();
  EXPECT_EQ(result.status.code(), 3);
  EXPECT_EQ(result.status.signal(), std::nullopt);
  EXPECT_FALSE(result.status.success());
  EXPECT_TRUE(result.output == input);
  EXPECT_EQ(result.error.size(), 200'000);
}

TEST_P(ProcessTest, RunStopsAtItsLimit) {
  EXPECT_EQ(
      BlockOn(RunCommand({.program = "yes"}, "", 1000)).status(),
      absl::ResourceExhaustedError("the standard output of \"yes\" is "
                                   "longer than the limit of 1000 bytes"));
}

TEST_P(ProcessTest, InputThatIsNeverReadIsNoError) {
  const std::string input(1 << 20, 'x');
  EXPECT_TRUE(
      BlockOn(RunCommand({.program = "true"}, input)).value().status.success());
  // A grandchild holds the pipe open until the test ends it.
  const CommandResult result =
      BlockOn(
          RunCommand(Shell("exec 3<&0; sleep 600 >/dev/null 2>&1 & echo $!"),
                     input))
          .value();
  EXPECT_EQ(kill(std::stoi(result.output), SIGKILL), 0);
}

TEST_P(ProcessTest, WaitLeavesTheInputOpen) {
  Child cat = StartCat();
  {
    auto wait = cat.Wait();
    EXPECT_FALSE(BlockOn(PollOnce(wait)));
  }
  EXPECT_EQ(BlockOn(cat.input().WriteAll("late")), absl::OkStatus());
  cat.input().Close();
  EXPECT_EQ(BlockOn(ReadToEnd(cat.output(), 9)).value(), "late");
  EXPECT_EQ(BlockOn(cat.Wait()).value(), ExitStatus::Exited(0));
}

TEST_P(ProcessTest, ADroppedWaitLeavesTheChildToBeSignalledAndAwaited) {
  Child child = StartSleeper();
  {
    auto wait = child.Wait();
    EXPECT_FALSE(BlockOn(PollOnce(wait)));
  }
  EXPECT_EQ(child.TryWait().value(), std::nullopt);
  EXPECT_EQ(ErrnoOf(child.Signal(-1)), EINVAL);
  auto [status, sent] = BlockOn(Join(child.Wait(), PollFn([&child](Context&) {
                                       return Ready(child.Signal(SIGTERM));
                                     })));
  EXPECT_EQ(status.value().signal(), SIGTERM);
  EXPECT_EQ(status.value().code(), std::nullopt);
  EXPECT_TRUE(IsReaped(child.pid()));
  EXPECT_EQ(child.Kill(), absl::OkStatus());
  EXPECT_EQ(absl::StrCat(BlockOn(child.Wait()).value()), "signal 15");
}

TEST_P(ProcessTest, AChildThatEndsWithItsRuntimeLeavesNoZombie) {
  Child child = StartSleeper();
  const pid_t pid = child.pid();
  const auto wait = [](Child owned) -> Async<void> {
    (co_await owned.Wait()).IgnoreError();
  };
  runtime().handle().Spawn(wait, std::move(child)).Detach();
  BlockOn(Yield());
  EndRuntime();
  EXPECT_TRUE(Eventually([pid] { return IsReaped(pid); }));
}

TEST_P(ProcessTest, WaitReturnsWhenSigchldIsIgnored) {
  const auto before = signal(SIGCHLD, SIG_IGN);
  Child cat = StartCat();
  cat.input().Close();
  const absl::Status status = BlockOn(cat.Wait()).status();
  EXPECT_EQ(ErrnoOf(status), ECHILD);
  EXPECT_NE(status.message().find("SIGCHLD is ignored"), std::string::npos);
  EXPECT_EQ(cat.Kill(), absl::OkStatus());
  EXPECT_EQ(cat.TryWait().status(), status);
  EXPECT_EQ(signal(SIGCHLD, before), SIG_IGN);
}

TEST_P(LaunchTest, ADetachedChildRunsOnAndIsReaped) {
  Child cat = StartCat();
  const pid_t pid = cat.pid();
  PipeWriter input = std::move(cat.input());
  PipeReader output = std::move(cat.output());
  std::move(cat).Detach();
  EXPECT_EQ(BlockOn(input.WriteAll("alive")), absl::OkStatus());
  input.Close();
  EXPECT_EQ(BlockOn(ReadToEnd(output, 9)).value(), "alive");
  EXPECT_TRUE(Eventually([pid] { return IsReaped(pid); }));
}

TEST_P(LaunchTest, LeavesOtherChildrenAlone) {
  const pid_t other = fork();
  if (other == 0) _exit(7);
  siginfo_t info{};
  ASSERT_EQ(waitid(P_PID, other, &info, WEXITED | WNOWAIT), 0);
  OutputOf({.program = "true"});
  EXPECT_EQ(waitpid(other, nullptr, WNOHANG), other);
}

TEST_P(LaunchTest, PassesArgumentsAsTheyAre) {
  EXPECT_EQ(OutputOf({.program = "printf",
                      .arguments = {"[%s]", "a b", "", "$HOME;*", "é\n"}}),
            "[a b][][$HOME;*][é\n]");
}

TEST_P(LaunchTest, SetsRemovesAndClearsVariables) {
  for (const char* name : {"KEPT", "SET", "GONE"}) setenv(name, "old", 1);
  Command command = Shell("echo $KEPT $SET ${GONE-gone}");
  command.environment = {{"SET", "a=b"}, {"GONE", std::nullopt}};
  EXPECT_EQ(OutputOf(command), "old a=b gone\n");
  EXPECT_EQ(OutputOf({.program = "env",
                      .environment = {{"SET", "new"}},
                      .inherit_environment = false}),
            "SET=new\n");
}

TEST_P(LaunchTest, FindsTheProgramFromTheChildsPathAndDirectory) {
  const std::string locked = DirectoryWithTool("", 0600);
  const std::string directory = DirectoryWithTool("#!/bin/sh\npwd -P");
  const std::string relative = std::filesystem::relative(directory);
  EXPECT_EQ(OutputOf({.program = "./tool", .directory = relative}),
            directory + "\n");
  EXPECT_EQ(OutputOf({.program = "tool",
                      .environment = {{"PATH",
                                       "/missing:" + locked + ":" + directory}},
                      .directory = relative}),
            directory + "\n");
}

TEST_P(LaunchTest, SkipsPathEntriesThatAreNotAbsolute) {
  const std::string directory = DirectoryWithTool("#!/bin/sh\n");
  for (const char* path : {"", ".", "/missing:", "./"}) {
    const Command command{.program = "tool",
                          .environment = {{"PATH", path}},
                          .directory = directory};
    EXPECT_EQ(ErrnoOf(Child::Start(command).status()), ENOENT) << path;
  }
}

TEST_P(LaunchTest, StartClosesARedirectBeforeItsCallersExpressionEnds) {
  Pipe pipe = MakePipe().value();
  Descriptor end = std::move(pipe.writer).Release().value();
  const auto is_closed = [&pipe](const absl::StatusOr<Child>& child) {
    return child.ok() && Eventually([&pipe] {
             char byte = 0;
             return read(pipe.reader.native_handle(), &byte, 1) == 0;
           });
  };
  Command command{.program = "true", .output = Redirect::To(std::move(end))};
  EXPECT_TRUE(is_closed(Child::Start(std::move(command))));
}

TEST_P(LaunchTest, ErrorsNameTheirCauseAndLeakNothing) {
  using namespace std::string_literals;  // NOLINT(google-build-using-namespace)
  const std::string locked = DirectoryWithTool("", 0600);
  const std::string broken = DirectoryWithTool("#!/missing/sh\n");
  const std::vector<std::pair<Command, std::string>> cases = {
      {{.program = "no-such-tool"}, "\"no-such-tool\": search PATH"},
      {{.program = "/missing/x", .output = Redirect::Pipe()},
       "\"/missing/x\": No such file"},
      {{.program = "true", .directory = "/missing"},
       "directory \"/missing\": No such file"},
      {{.program = "true", .directory = "/dev/null"}, "Not a directory"},
      {{.program = "tool", .environment = {{"PATH", locked}}},
       "/tool: Permission denied"},
      {{.program = broken + "/tool"}, "its interpreter"},
      {{}, "name is empty"},
      {{.program = "true\0x"s}, "\"true\\0x\": the program's name holds a NUL"},
      {{.program = "true", .arguments = {"", "\0"s}}, "arguments[1] holds"},
      {{.program = "true", .environment = {{"A", "\0"s}}}, "value of A holds"},
      {{.program = "true", .environment = {{"A=", ""}}}, "name \"A=\""},
      {{.program = "true", .directory = "/\0"s}, "directory holds a NUL"},
      {{.program = "true", .input = Redirect::ToOutput()}, "only `error`"},
      {{.program = "true", .error = Redirect::To(Descriptor())},
       "redirect error: Bad file"},
  };
  const int descriptors = conformance::OpenDescriptors();
  for (const auto& [command, cause] : cases) {
    const absl::Status status = Child::Start(command).status();
    EXPECT_NE(status.message().find(cause), std::string::npos) << status;
  }
  // The thread that reaps an earlier test's child may close one meanwhile.
  EXPECT_LE(conformance::OpenDescriptors(), descriptors);
  EXPECT_EQ(
      BlockOn(RunCommand({.program = "cat", .input = Redirect::Null()}, "lost"))
          .status()
          .code(),
      absl::StatusCode::kInvalidArgument);
}

TEST_P(LaunchTest, ChildrenFormAPipeline) {
  Command producer = Shell("echo out; echo err >&2");
  producer.output = Redirect::Pipe();
  producer.error = Redirect::ToOutput();
  Child first = Child::Start(producer).value();
  Descriptor link = std::move(first.output()).Release().value();
  EXPECT_EQ(
      OutputOf({.program = "sort", .input = Redirect::To(std::move(link))}),
      "err\nout\n");
}

TEST_P(LaunchTest, TheChildInheritsNoMaskAndNoIgnoredSigpipe) {
  for (const int number : {SIGTERM, SIGPIPE}) {
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &mask);
    const auto before = signal(SIGPIPE, SIG_IGN);
    Child cat = StartCat();
    signal(SIGPIPE, before);
    pthread_sigmask(SIG_SETMASK, &mask, nullptr);
    EXPECT_EQ(cat.Signal(number), absl::OkStatus());
    cat.input().Close();
    EXPECT_EQ(BlockOn(cat.Wait()).value(), ExitStatus::Killed(number));
  }
}

TEST_P(LaunchTest, TheChildInheritsNoStrayDescriptor) {
  const Descriptor stray(fcntl(STDERR_FILENO, F_DUPFD, 100));
  OutputOf(Shell(absl::StrCat("test ! -e /dev/fd/", stray.get())));
}

TEST_P(LaunchTest, WorksWithTheStandardDescriptorsClosed) {
  std::optional<absl::StatusOr<CommandResult>> piped;
  std::optional<absl::StatusOr<ExitStatus>> inherited;
  int lowest = 0;
  {
    const ReplacedStream zero(0, -1);
    const ReplacedStream one(1, -1);
    const ReplacedStream two(2, -1);
    lowest = MakePipe().value().reader.native_handle();
    piped = BlockOn(RunCommand(Shell("cat; echo err >&2"), "in"));
    Child child = Child::Start(Shell("cat && echo && echo >&2")).value();
    inherited = BlockOn(child.Wait());
  }
  EXPECT_GT(lowest, STDERR_FILENO);  // Or printf would write into a pipe.
  EXPECT_EQ(piped->value().output, "in");
  EXPECT_EQ(piped->value().error, "err\n");
  EXPECT_EQ(inherited->value(), ExitStatus::Exited(0));
}

// TSan lets no thread start after a fork.
#ifndef ABSL_HAVE_THREAD_SANITIZER
TEST(Reaper, AForkedChildReapsItsOwnChildren) {
  Child cat = StartCat();
  const PipeWriter input = std::move(cat.input());
  std::move(cat).Detach();
  const pid_t forked = fork();
  if (forked == 0) {
    Child own = StartCat();
    const pid_t pid = own.pid();
    PipeWriter own_input = std::move(own.input());
    std::move(own).Detach();
    own_input.Close();
    _exit(Eventually([pid] { return IsReaped(pid); }) ? 0 : 1);
  }
  int status = -1;
  EXPECT_EQ(waitpid(forked, &status, 0), forked);
  EXPECT_EQ(status, 0);
}
#endif

#ifdef __linux__

std::set<std::string> ThreadsOtherThan(const std::set<std::string>& known) {
  std::set<std::string> threads;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/self/task")) {
    if (!known.contains(entry.path())) threads.insert(entry.path());
  }
  return threads;
}

bool SleepsWithSigtermBlocked(const std::string& thread) {
  std::ifstream status(thread + "/status");
  std::string word;
  while (status >> word && word != "State:") continue;
  if (status >> word && word != "S") return false;
  while (status >> word && word != "SigBlk:") continue;
  uint64_t mask = 0;
  status >> std::hex >> mask;
  return (mask >> (SIGTERM - 1)) % 2 == 1;
}

TEST(Reaper, OneThreadThatTakesNoSignalReapsInAnyOrderAndEnds) {
  std::thread([] {}).join();  // A sanitizer starts its own with the first.
  const std::set<std::string> before = ThreadsOtherThan({});
  std::vector<std::pair<pid_t, PipeWriter>> cats;
  for (int i = 0; i < 8; ++i) {
    Child cat = StartCat();
    cats.emplace_back(cat.pid(), std::move(cat.input()));
    std::move(cat).Detach();
  }
  // An earlier test's reaper may have taken them on.
  const std::set<std::string> reapers = ThreadsOtherThan(before);
  ASSERT_LE(reapers.size(), 1);
  for (const std::string& reaper : reapers) {
    EXPECT_TRUE(Eventually([&] { return SleepsWithSigtermBlocked(reaper); }));
  }
  for (; !cats.empty(); cats.pop_back()) {
    cats.back().second.Close();
    EXPECT_TRUE(Eventually([&] { return IsReaped(cats.back().first); }));
  }
  EXPECT_TRUE(Eventually([&] { return ThreadsOtherThan(before).empty(); }));
}

// A system call that fails, if `bits` is zero or an argument has one of them.
struct Refusal {
  uint32_t call = 0;
  uint32_t error = EPERM;
  uint32_t argument = 0;
  uint32_t bits = 0;
};

// Runs `body` on a thread of its own, since a filter cannot be removed.
void InSandbox(const std::vector<Refusal>& refusals,
               const std::function<void()>& body) {
  std::vector<sock_filter> code;
  for (const auto& [call, error, argument, bits] : refusals) {
    const uint32_t offset = offsetof(seccomp_data, args) + (8 * argument);
    const uint8_t otherwise = bits == 0 ? 0 : 1;
    code.insert(code.end(),
                {{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                 {BPF_JMP | BPF_JEQ | BPF_K, 0, 3, call},
                 {BPF_LD | BPF_W | BPF_ABS, 0, 0, offset},
                 {BPF_JMP | BPF_JSET | BPF_K, 0, otherwise, bits},
                 {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | error}});
  }
  code.push_back({BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW});
  const sock_fprog filter{static_cast<uint16_t>(code.size()), code.data()};
  std::thread([&] {
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    body();
  }).join();
}

TEST_P(LaunchTest, KillsWaitsAndReapsWhicheverPidfdCallIsRefused) {
  for (const Refusal refusal : {Refusal{.call = SYS_pidfd_open},
                                {.call = SYS_pidfd_send_signal},
                                {.call = SYS_waitid, .bits = 2}}) {  // P_PIDFD.
    InSandbox({refusal}, [&] {
      SCOPED_TRACE(refusal.call);
      Child cat = StartCat();
      auto [status, sent] =
          NewRuntime().BlockOn(Join(cat.Wait(), PollFn([&cat](Context&) {
                                      const absl::Status killed = cat.Kill();
                                      cat.input().Close();
                                      return Ready(killed);
                                    })));
      ASSERT_EQ(sent, absl::OkStatus());
      ASSERT_EQ(status.status(), absl::OkStatus());
      EXPECT_EQ(*status, ExitStatus::Killed(SIGKILL));
      const pid_t dropped = StartSleeper().pid();
      EXPECT_TRUE(Eventually([dropped] { return IsReaped(dropped); }));
    });
  }
}

TEST(Reaper, WithoutAThreadADropReturnsAndTheNextStartReaps) {
  Child cat = StartCat();
  const pid_t pid = cat.pid();
  PipeWriter input = std::move(cat.input());
  InSandbox({{.call = SYS_clone, .error = EAGAIN},
             {.call = SYS_clone3, .error = EAGAIN}},
            [&cat] { std::move(cat).Detach(); });
  input.Close();
  const Child next = StartCat();
  EXPECT_TRUE(Eventually([pid] { return IsReaped(pid); }));
}

#if defined(SYS_access) && defined(SYS_close_range)
TEST(Launch, NeedsNeitherCloseRangeNorProc) {
  InSandbox({{.call = SYS_close_range, .error = ENOSYS},
             {.call = SYS_access, .error = ENOENT},
             {.call = SYS_openat,
              .error = ENOENT,
              .argument = 2,
              .bits = O_DIRECTORY}},
            [] {
              EXPECT_EQ(Child::Start({.program = "true"}).status(),
                        absl::OkStatus());
            });
}
#endif

#endif  // __linux__

}  // namespace
}  // namespace pollen
