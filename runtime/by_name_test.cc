#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/flags/commandlineflag.h"
#include "absl/flags/reflection.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/pollen.h"
#include "pollen/runtime/flags.h"

namespace pollen {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

std::string ErrorOf(const absl::StatusOr<Runtime>& runtime) {
  return std::string(runtime.status().message());
}

std::string PairingOf(const absl::StatusOr<Runtime>& runtime) {
  if (!runtime.ok()) return ErrorOf(runtime);
  return runtime->executor_name() + "+" + runtime->reactor_name();
}

// Runs `body` on a thread for which one system call fails with `error`. The
// threads that it starts inherit that.
template <typename Fn>
void WithFailingCall(uint32_t call, uint32_t error, Fn body) {
  std::thread([&] {
    std::array<sock_filter, 4> program = {{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    }};
    const sock_fprog filter{program.size(), program.data()};
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
    ASSERT_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
    body();
  }).join();
}

TEST(MakeRuntime, TakesOrdinarySpellings) {
  EXPECT_EQ(PairingOf(MakeRuntime(
                {.executor = " Work-Stealing\r\n", .reactor = "EPOLL"})),
            "work_stealing+epoll");
  EXPECT_EQ(
      PairingOf(MakeRuntime({.executor = "ThreadPool", .reactor = "IO-URING"})),
      PairingOf(Runtime::Create(ThreadPool{}, IoUring{})));
}

TEST(MakeRuntime, ListsTheChoicesForAnUnknownName) {
  EXPECT_THAT(ErrorOf(MakeRuntime({.executor = "fibers\n"})),
              HasSubstr("unknown executor \"fibers\\n\"; the choices are "
                        "single_thread, thread_pool, work_stealing"));
  EXPECT_THAT(ErrorOf(MakeRuntime({.reactor = "iocp"})),
              AllOf(HasSubstr("\"iocp\""), HasSubstr("auto, epoll, io_uring")));
  EXPECT_LT(ErrorOf(MakeRuntime({.reactor = std::string(1 << 20, 'x')})).size(),
            300U);
}

TEST(MakeRuntime, NamesTheOptionThatIsOutOfRange) {
  EXPECT_THAT(ErrorOf(MakeRuntime({.threads = -1})), HasSubstr("threads"));
  EXPECT_THAT(ErrorOf(MakeRuntime({.threads = 1'000'000})),
              HasSubstr("threads"));
  EXPECT_THAT(ErrorOf(MakeRuntime({.spin = absl::Seconds(-1)})),
              HasSubstr("spin"));
  EXPECT_THAT(ErrorOf(Runtime::Create(SingleThread{}, IoUring{.entries = 1})),
              HasSubstr("entries"));
}

TEST(MakeRuntime, AutoTakesIoUringOnlyForSingleThread) {
  EXPECT_EQ(PairingOf(MakeRuntime()), "work_stealing+epoll");
  EXPECT_EQ(PairingOf(MakeRuntime({.executor = "thread_pool"})),
            "thread_pool+epoll");
  if (const auto ring = Runtime::Create(SingleThread{}, IoUring{});
      !ring.ok()) {
    GTEST_SKIP() << ring.status();
  }
  EXPECT_EQ(PairingOf(MakeRuntime({.executor = "single_thread"})),
            "single_thread+io_uring");
}

TEST(MakeRuntime, WhereIoUringIsForbiddenAutoFallsBackAndTheNameExplains) {
  WithFailingCall(SYS_io_uring_setup, EPERM, [] {
    EXPECT_EQ(PairingOf(MakeRuntime({.executor = "single_thread"})),
              "single_thread+epoll");
    const auto named = MakeRuntime({.reactor = "io_uring"});
    EXPECT_THAT(ErrorOf(named),
                AllOf(HasSubstr("seccomp"), HasSubstr("use epoll")));
    EXPECT_EQ(ErrnoOf(named.status()), EPERM);
  });
}

TEST(MakeRuntime, EpollKeepsTimeWithoutEpollPwait2) {
  constexpr uint32_t kEpollPwait2 = 441;
  WithFailingCall(kEpollPwait2, ENOSYS, [] {
    auto runtime = Runtime::Create(SingleThread{}, Epoll{});
    const Instant start = Now();
    timespec before{};
    timespec after{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
    runtime->BlockOn(Sleep(absl::Milliseconds(200)));
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after);
    EXPECT_GE(Now() - start, absl::Milliseconds(200));
    EXPECT_LT(
        absl::DurationFromTimespec(after) - absl::DurationFromTimespec(before),
        absl::Milliseconds(50))
        << "it spun";
  });
}

TEST(MakeRuntime, FollowsTheFlags) {
  const absl::FlagSaver saver;
  std::string error;
  for (const auto& [flag, value] : {std::pair{"pollen_executor", "thread-pool"},
                                    {"pollen_reactor", "epoll"},
                                    {"pollen_threads", "3"},
                                    {"pollen_spin", "20us"}}) {
    ASSERT_TRUE(absl::FindCommandLineFlag(flag)->ParseFrom(value, &error))
        << error;
  }
  EXPECT_EQ(RuntimeOptionsFromFlags().threads, 3);
  EXPECT_EQ(RuntimeOptionsFromFlags().spin, absl::Microseconds(20));
  EXPECT_EQ(PairingOf(MakeRuntimeFromFlags()), "thread_pool+epoll");
}

struct MyExecutor : ThreadPool {
  static constexpr std::string_view kName = "my_executor";
};

TEST(RegisterExecutor, AddsANameOnce) {
  static const absl::Status kFirst = RegisterExecutor(MyExecutor{});
  EXPECT_TRUE(kFirst.ok()) << kFirst;
  EXPECT_THAT(ExecutorNames(), Contains("my_executor"));
  EXPECT_EQ(PairingOf(MakeRuntime({.executor = "MyExecutor"})),
            "my_executor+epoll");
  EXPECT_THAT(ErrorOf(MakeRuntime({.executor = "my_executor", .threads = -1})),
              HasSubstr("threads"));
  EXPECT_TRUE(absl::IsAlreadyExists(RegisterExecutor(MyExecutor{})));
  EXPECT_TRUE(absl::IsAlreadyExists(RegisterReactor(Epoll{})));
}

}  // namespace
}  // namespace pollen
