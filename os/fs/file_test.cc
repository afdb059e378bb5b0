#include "pollen/os/fs/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>  // NOLINT(build/c++17)
#include <fstream>
#include <functional>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/support.h"
#include "pollen/executors/single_thread.h"
#include "pollen/executors/thread_pool.h"
#include "pollen/executors/work_stealing.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/copy.h"
#include "pollen/pollen.h"
#include "pollen/reactors/epoll.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/file_call.h"
#include "pollen/reactors/io_uring.h"
#include "pollen/reactors/reactor.h"

namespace pollen {
namespace {

using conformance::ErrorLog;
using conformance::Eventually;
using conformance::OpenDescriptors;
using conformance::Pattern;
using conformance::PollOnce;
using conformance::Until;
using ::testing::HasSubstr;
using ::testing::StartsWith;

static_assert(ByteStream<File>);

constexpr size_t kMiB = size_t{1} << 20;
constexpr FileOptions kScratch{.read = true, .create = true};

// More than one call takes.
const std::string& Large() {
  static const auto* const kBytes = new std::string(Pattern(kMiB + 123));
  return *kBytes;
}

std::string NewPath() {
  static std::atomic<int> last = 0;
  return absl::StrCat(::testing::TempDir(), "file", ::getpid(), "_", ++last);
}

std::string NewFile(std::string_view bytes) {
  std::string path = NewPath();
  std::ofstream(path) << bytes;
  return path;
}

std::string Contents(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// Its file system refuses RWF_NOWAIT, so every read is a call.
File InMemory(std::string_view bytes) {
  Descriptor descriptor(::memfd_create("test", MFD_CLOEXEC));
  EXPECT_EQ(::pwrite(descriptor.get(), bytes.data(), bytes.size(), 0),
            static_cast<ssize_t>(bytes.size()));
  return File::Adopt(std::move(descriptor)).value();
}

bool AnswersFromCache(const File& file) {
  char byte = 0;
  const iovec piece{&byte, 1};
  return ::preadv2(file.native_handle(), &piece, 1, 0, RWF_NOWAIT) == 1;
}

void Ok(const absl::Status& status) { EXPECT_EQ(status, absl::OkStatus()); }

void Fails(const absl::Status& status, int error, const std::string& start) {
  EXPECT_EQ(ErrnoOf(status), error) << status;
  EXPECT_THAT(std::string(status.message()), StartsWith(start));
}

// Polls `future` once, and drops it. Gives what it gave, if it finished.
template <typename T>
Async<std::optional<T>> TryOnce(Async<T> future) {
  co_return co_await PollFn([&future](Context& cx) {
    Poll<T> result = future.poll(cx);
    return Ready(result.is_ready() ? std::optional<T>(*std::move(result))
                                   : std::nullopt);
  });
}

// Awaits a future that has been polled, and so cannot be moved.
template <Future F>
Future auto Resume(F& future) {
  return PollFn([&future](Context& cx) { return future.poll(cx); });
}

// Keeps the blocking pool from running anything until it is cleared.
class Jam {
 public:
  explicit Jam(Runtime& runtime) {
    Ok(runtime.SetBlockingThreads(1));
    runtime.handle()
        .SpawnBlocking([cleared = cleared_] { cleared->wait(false); })
        .Detach();
  }
  ~Jam() { Clear(); }

  void Clear() {
    *cleared_ = true;
    cleared_->notify_all();
  }

 private:
  std::shared_ptr<std::atomic<bool>> cleared_ =
      std::make_shared<std::atomic<bool>>(false);
};

class FileTest : public conformance::PairingTest {
 protected:
  bool has_ring() const { return GetParam().reactor == "io_uring"; }

  File Open(const std::string& path, FileOptions options = kScratch) {
    return BlockOn(File::Open(path, options)).value();
  }
  absl::Status OpenError(std::string_view path, FileOptions options = {}) {
    return BlockOn(File::Open(path, options)).status();
  }
};
POLLEN_TEST_EVERY_PAIRING(FileTest);

TEST_P(FileTest, WritesAndReadsWholeFiles) {
  const std::filesystem::path path = NewPath();
  Ok(BlockOn(WriteFile(path, Large())));
  EXPECT_TRUE(Contents(path) == Large());
  EXPECT_TRUE(BlockOn(ReadFile(path, Large().size())).value() == Large());
  const absl::Status over = BlockOn(ReadFile(path, 5)).status();
  EXPECT_EQ(over.code(), absl::StatusCode::kResourceExhausted);
  EXPECT_THAT(std::string(over.message()), HasSubstr(path));
  Ok(BlockOn(WriteFile(path, "short")));
  EXPECT_EQ(BlockOn(ReadFile(path, SIZE_MAX)).value(), "short");
  Ok(BlockOn(WriteFile(path, "")));
  EXPECT_EQ(BlockOn(ReadFile(path, 0)).value(), "");
}

TEST_P(FileTest, ReadsFilesWhoseSizeIsWrong) {
  for (const char* path : {"/proc/version", "/sys/devices/system/cpu/online"}) {
    const std::string expected = Contents(path);
    ASSERT_FALSE(expected.empty());
    EXPECT_EQ(BlockOn(ReadFile(path, expected.size())).value(), expected);
    EXPECT_EQ(BlockOn(ReadFile(path, expected.size() - 1)).status().code(),
              absl::StatusCode::kResourceExhausted);
  }
}

TEST_P(FileTest, ReadsCachedEvictedAndUncacheableData) {
  const std::string path = NewFile(Large());
  const auto check = [&](File& file) {
    std::string buffer(Large().size(), '?');
    EXPECT_EQ(BlockOn(file.ReadAt(buffer, 7)).value(), Large().size() - 7);
    EXPECT_TRUE(buffer == Large().substr(7) + "???????");
    EXPECT_EQ(BlockOn(file.ReadAt(buffer, 9 * kMiB)).value(), 0U);
    EXPECT_TRUE(BlockOn(ReadToEnd(file, SIZE_MAX)).value() == Large());
  };
  File cached = Open(path, {});
  check(cached);
  File evicted = Open(path, {});
  Ok(BlockOn(evicted.SyncData()));
  ::posix_fadvise(evicted.native_handle(), kMiB / 8, 0, POSIX_FADV_DONTNEED);
  check(evicted);
  File in_memory = InMemory(Large());
  check(in_memory);
}

TEST_P(FileTest, KeepsAPositionThatOffsetsLeaveAlone) {
  const std::string path = NewPath();
  File file = Open(path);
  Ok(BlockOn(file.WriteAll("hello world")));
  EXPECT_EQ(BlockOn(file.WriteAt("J", 0)).value(), 1U);
  EXPECT_EQ(file.position(), 11U);
  EXPECT_EQ(BlockOn(file.Seek(-5, SeekFrom::kEnd)).value(), 6U);
  EXPECT_EQ(BlockOn(ReadToEnd(file, 99)).value(), "world");
  EXPECT_EQ(BlockOn(file.Seek(1, SeekFrom::kCurrent)).value(), 12U);
  Ok(BlockOn(file.WriteAll("!?")));
  Ok(BlockOn(file.Truncate(13)));
  EXPECT_EQ(BlockOn(file.Size()).value(), 13U);
  Ok(BlockOn(file.Sync()));
  EXPECT_EQ(Contents(path), std::string("Jello world\0!", 13));
  Ok(BlockOn(file.WriteAllAt(Large(), 1)));
  EXPECT_TRUE(Contents(path) == "J" + Large());
}

TEST_P(FileTest, HonoursItsOptions) {
  const std::string path = NewPath();
  Fails(OpenError(path, {.write = true}), ENOENT, "open " + path);
  File file = Open(path, {.create_new = true, .permissions = 0600});
  struct stat info{};
  ::stat(path.c_str(), &info);
  EXPECT_EQ(info.st_mode & 0777, 0600U);
  EXPECT_EQ(::fcntl(file.native_handle(), F_GETFD), FD_CLOEXEC);
  Fails(OpenError(path, {.create_new = true}), EEXIST, "open " + path);
  Ok(BlockOn(file.WriteAll("one")));
  std::array<char, 1> byte{};
  Fails(BlockOn(file.Read(byte)).status(), EBADF, "read " + path);

  File log = Open(path, {.read = true, .append = true});
  Ok(BlockOn(log.WriteAll("two")));
  Fails(BlockOn(log.WriteAllAt("x", 0)), EINVAL, "write " + path);
  EXPECT_EQ(BlockOn(ReadToEnd(log, 99)).value(), "onetwo");

  File reader = Open(path, {});
  Fails(BlockOn(reader.Write("x")).status(), EBADF, "write " + path);
  Fails(BlockOn(reader.Truncate(0)), EBADF, "truncate " + path);
  Open(path, {.truncate = true});
  EXPECT_EQ(Contents(path), "");
}

TEST_P(FileTest, RefusesWhatIsNotAFile) {
  const std::string fifo = NewPath();
  ASSERT_EQ(::mkfifo(fifo.c_str(), 0600), 0);
  const int before = (runtime(), OpenDescriptors());
  Fails(OpenError(fifo), ESPIPE, "open " + fifo + " (a pipe");
  Fails(OpenError(fifo, {.write = true}), ENXIO, "open " + fifo + " (a pipe");
  Fails(OpenError(::testing::TempDir()), EISDIR, "open /");
  Fails(OpenError(std::string_view("a\0b", 3)), EINVAL, "open a\\000b");
  Fails(OpenError(""), ENOENT, "open \"\"");
  Fails(OpenError(std::string(9999, 'a')), ENAMETOOLONG, "open a");
  Fails(File::Adopt(Descriptor()).status(), EBADF, "adopt descriptor -1");
  EXPECT_EQ(OpenDescriptors(), before);
  Ok(BlockOn(WriteFile("/dev/null", "gone")));
  EXPECT_EQ(BlockOn(ReadFile("/dev/null", 9)).value(), "");
  EXPECT_EQ(BlockOn(ReadFile("/dev/zero", 9)).status().code(),
            absl::StatusCode::kResourceExhausted);
}

TEST_P(FileTest, RefusesOffsetsPastTheLimit) {
  const std::string path = NewFile("abc");
  File file = Open(path);
  std::array<char, 2> buffer{};
  for (const uint64_t offset : {uint64_t{INT64_MAX}, UINT64_MAX}) {
    Fails(BlockOn(file.ReadAt(buffer, offset)).status(), EINVAL, "read /");
    Fails(BlockOn(file.WriteAllAt("x", offset)), EINVAL, "write /");
  }
  Fails(BlockOn(file.Seek(-4, SeekFrom::kEnd)).status(), EINVAL, "seek /");
  EXPECT_EQ(file.position(), 0U);
  EXPECT_EQ(Contents(path), "abc");
}

TEST_P(FileTest, AdoptsADescriptorWithItsOffset) {
  const Descriptor shared(::open(NewFile("abcdef").c_str(), O_RDONLY));
  ::lseek(shared.get(), 2, SEEK_SET);
  File file = File::Adopt(Descriptor(::dup(shared.get()))).value();
  EXPECT_EQ(BlockOn(ReadToEnd(file, 9)).value(), "cdef");
  const int fd = file.native_handle();
  EXPECT_EQ(::fcntl(fd, F_GETFD), FD_CLOEXEC);
  Ok(BlockOn(file.Close()));
  EXPECT_EQ(::fcntl(fd, F_GETFD), -1);
  EXPECT_EQ(::lseek(shared.get(), 0, SEEK_CUR), 6);
  Ok(BlockOn(file.Close()));
}

void ExpectRefusedAndKept(int fd, int error, std::string_view hint) {
  Descriptor descriptor(fd);
  const int flags = ::fcntl(fd, F_GETFL);
  Fails(File::Adopt(std::move(descriptor), "it").status(), error,
        absl::StrCat("adopt it (", hint));
  EXPECT_EQ(::fcntl(fd, F_GETFL), flags);
  EXPECT_EQ(::fcntl(fd, F_GETFD), 0);
}

TEST(FileAdopt, LeavesATerminalWithTheCaller) {
  const int fd = ::posix_openpt(O_RDWR | O_NOCTTY);
  if (fd < 0) GTEST_SKIP() << "no pseudo-terminals";
  ExpectRefusedAndKept(fd, ESPIPE, "a pipe, socket or terminal");
}

TEST(FileAdopt, LeavesADirectDescriptorWithTheCaller) {
  const int fd = ::open(NewFile("abc").c_str(), O_RDONLY | O_DIRECT);
  if (fd < 0) GTEST_SKIP() << "no O_DIRECT in TEST_TMPDIR";
  ExpectRefusedAndKept(fd, EINVAL, "it has O_DIRECT");
}

// File servers take leases, and give them up when someone else opens the file.
TEST_P(FileTest, OpenWaitsForALeaseToBeGivenUp) {
  const std::string path = NewFile("abc");
  const Descriptor holder(::open(path.c_str(), O_RDONLY));
  if (::fcntl(holder.get(), F_SETLEASE, F_RDLCK) != 0) {
    GTEST_SKIP() << "no leases in TEST_TMPDIR";
  }
  ::fcntl(holder.get(), F_SETOWN, 0);  // No SIGIO.
  BlockOn([&]() -> Async<void> {
    auto open = Spawn(File::Open(path, {.write = true}));
    co_await Until(
        [&] { return ::fcntl(holder.get(), F_GETLEASE) == F_UNLCK; });
    co_await Sleep(absl::Milliseconds(2));
    EXPECT_FALSE(open.is_finished());
    ::fcntl(holder.get(), F_SETLEASE, F_UNLCK);
    Ok((co_await std::move(open)).status());
  });
}

TEST_P(FileTest, UsersOfADeviceDoNotWaitForEachOther) {
  File first = Open("/dev/null", {.write = true});
  File second = Open("/dev/null", {.write = true});
  Fails(BlockOn(second.Sync()), EINVAL, "sync /dev/null");  // Loses nothing.
  const Jam jam(runtime());
  Ok(BlockOn(first.Write("x")).status());
  Ok(BlockOn(TryOnce(second.Write("x")))
         .value_or(absl::UnavailableError("it waits"))
         .status());
}

TEST_P(FileTest, CopiesAsAStream) {
  const std::string path = NewPath();
  File from = InMemory(Large());
  File to = Open(path);
  Ok(BlockOn(Copy(from, to)).status());
  Ok(BlockOn(to.Shutdown()));
  EXPECT_TRUE(Contents(path) == Large());
}

TEST_P(FileTest, UsesTheRingOnIoUringAndThePoolElsewhere) {
  File file = InMemory("abc");
  if (AnswersFromCache(file)) GTEST_SKIP() << "tmpfs has RWF_NOWAIT";
  const std::string path = NewPath();
  Jam jam(runtime());
  BlockOn([&]() -> Async<void> {
    std::array<char, 3> buffer{};
    auto all = Join(file.ReadAt(buffer, 0), file.WriteAllAt("d", 3),
                    file.Sync(), File::Open(path, kScratch));
    auto task = Spawn(Resume(all));
    if (!has_ring()) {
      co_await Sleep(absl::Milliseconds(2));
      EXPECT_EQ(std::string_view(buffer.data(), 3), std::string(3, '\0'));
      EXPECT_EQ(::lseek(file.native_handle(), 0, SEEK_END), 3);
      EXPECT_NE(::access(path.c_str(), F_OK), 0);
      jam.Clear();
    }
    co_await Until([&] { return task.is_finished(); });
    EXPECT_EQ(std::string_view(buffer.data(), 3), "abc");
    EXPECT_EQ(::lseek(file.native_handle(), 0, SEEK_END), 4);
    EXPECT_EQ(::access(path.c_str(), F_OK), 0);
  });
}

TEST_P(FileTest, AnswersCachedReadsAtOnceAndStaysFair) {
  File file = Open(NewFile(Large()));
  if (!AnswersFromCache(file)) GTEST_SKIP() << "no RWF_NOWAIT in TEST_TMPDIR";
  BlockOn([&]() -> Async<void> {
    for (const size_t size : {size_t{1}, kMiB / 4}) {
      co_await Yield();
      std::string buffer(size, '?');
      size_t reads = 0;
      while (reads < 999 && co_await TryOnce(file.ReadAt(buffer, 0))) ++reads;
      EXPECT_GT(reads, 1U);
      EXPECT_LT(reads, size == 1 ? 999U : 16U);
    }
  });
}

TEST_P(FileTest, DroppedReadLosesNothingAndLetsGoOfItsBuffer) {
  File file = InMemory("abcdef");
  Jam jam(runtime());
  BlockOn([&]() -> Async<void> {
    std::string buffer(3, '?');
    const bool finished = (co_await TryOnce(file.Read(buffer))).has_value();
    jam.Clear();
    EXPECT_EQ((co_await ReadToEnd(file, 9)).value(),
              finished ? "def" : "abcdef");
    Ok(co_await file.Close());
    EXPECT_EQ(buffer, finished ? "abc" : "???");
  });
}

TEST_P(FileTest, DroppedWriteTookNothing) {
  const std::string path = NewPath();
  File file = Open(path);
  std::string taken;
  Jam jam(runtime());
  BlockOn([&]() -> Async<void> {
    for (int i = 0; i < 300; ++i) {
      const std::string piece = absl::StrCat(i, " is a number of its own,");
      if (co_await TryOnce(file.Write(piece))) taken += piece;
      if (i == 2) jam.Clear();
      if (i % 3 == 2) Ok(co_await file.Flush());
    }
    EXPECT_EQ(Contents(path), taken);
  });
  EXPECT_THAT(taken, StartsWith("0 is"));
}

TEST_P(FileTest, EverythingComesAfterAnUnawaitedWrite) {
  const std::string_view bytes(Large().data(), kMiB);
  const std::string path = NewPath();
  File other = Open(path);
  BlockOn([&]() -> Async<void> {
    std::string last(1, '?');
    for (int later = 0; later < 4; ++later) {
      {
        File file = (co_await File::Create(path)).value();
        if (later % 2 == 0) {
          EXPECT_EQ((co_await file.Write(Large())).value(), kMiB);
        } else {
          co_await Yield();  // For a fresh budget.
          co_await TryOnce(file.WriteAt(bytes, 0));
        }
      }
      if (later == 0) {
        EXPECT_EQ((co_await other.ReadAt(last, kMiB - 1)).value(), 1U);
      } else if (later == 1) {
        EXPECT_EQ((co_await other.Size()).value(), kMiB);
      } else if (later == 2) {
        Ok(co_await WriteFile(path, "new"));
        EXPECT_EQ((co_await other.Size()).value(), 3U);
      } else {
        Ok(co_await other.WriteAllAt("!", kMiB - 1));
        EXPECT_EQ(Contents(path).substr(kMiB - 2),
                  bytes[kMiB - 2] + std::string("!"));
      }
    }
  });
}

TEST_P(FileTest, DroppedOpensAndFilesLeakNoDescriptor) {
  const std::string path = NewFile("abc");
  const int before = (runtime(), OpenDescriptors());
  BlockOn([&]() -> Async<void> {
    for (int i = 0; i < 20; ++i) {
      auto open = File::Open(path);
      if (!co_await PollOnce(open) && i % 2 == 0) {
        co_await Sleep(absl::Microseconds(20 * i));
      }
      File file = InMemory("abc");
      std::array<char, 1> byte{};
      co_await TryOnce(file.Read(byte));
      if (i % 3 == 0) co_await TryOnce(file.Close());
    }
    Ok((co_await File::Open(path)).status());
    co_await Until([&] { return OpenDescriptors() == before; });
  });
}

TEST_P(FileTest, AppendsFromManyTasksStayWhole) {
  const std::string path = NewPath();
  File log = Open(path, {.append = true, .create = true});
  BlockOn([&]() -> Async<void> {
    TaskGroup<void> tasks;
    for (int i = 0; i < 50; ++i) {
      tasks.Spawn([&]() -> Async<void> { Ok(co_await log.WriteAll("ab")); });
    }
    co_await tasks.Join();
  });
  EXPECT_THAT(Contents(path), ::testing::MatchesRegex("(ab){50}"));
}

TEST_P(FileTest, GivesTheErrorOfAnUnawaitedWriteToSomebody) {
  ErrorLog log;
  const auto doomed = [&] {
    File file = Open("/dev/full", {.read = true, .write = true});
    Fails(BlockOn(file.WriteAll("x")), ENOSPC, "write /dev/full");
    EXPECT_EQ(BlockOn(file.Write("x")).value(), 1U);
    return file;
  };
  Fails(BlockOn(doomed().Close()), ENOSPC, "write /dev/full");
  {
    File file = doomed();
    std::array<char, 1> byte{};
    Fails(BlockOn(file.Flush()), ENOSPC, "write /dev/full");
    Fails(BlockOn(file.Write("x")).status(), ENOSPC, "write /dev/full");
    Fails(BlockOn(file.Read(byte)).status(), ENOSPC, "write /dev/full");
  }
  doomed();
  EndRuntime();
  ASSERT_EQ(log.errors().size(), 1U);
  Fails(log.errors()[0].status, ENOSPC, "write /dev/full");
}

TEST_P(FileTest, FailedWriteLeavesThePositionAfterWhatWasWritten) {
  const std::string path = NewPath();
  File file = Open(path);
  rlimit limit{};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit small{.rlim_cur = kMiB + 5, .rlim_max = limit.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  const absl::Status status = BlockOn(file.WriteAll(Large()));
  ::setrlimit(RLIMIT_FSIZE, &limit);
  std::signal(SIGXFSZ, handler);
  Fails(status, EFBIG, "write " + path);
  ASSERT_EQ(file.position(), kMiB + 5);
  Ok(BlockOn(file.WriteAll(std::string_view(Large()).substr(kMiB + 5))));
  EXPECT_TRUE(Contents(path) == Large());
}

// Leaves a write, a read and a sync in flight for each path.
Async<void> StartAndDrop(std::vector<std::string> paths) {
  std::vector<File> files;
  files.reserve(paths.size());
  for (const std::string& path : paths) {
    files.push_back((co_await File::Create(path)).value());
  }
  File in_memory = InMemory("abc");
  for (File& file : files) {
    std::array<char, 3> buffer{};
    co_await TryOnce(in_memory.Read(buffer));
    co_await TryOnce(file.Sync());
    Ok((co_await file.Write(std::string_view(Large().data(), 99999))).status());
  }
}

std::vector<std::string> NewPaths() {
  std::vector<std::string> paths(12);
  for (std::string& path : paths) path = NewPath();
  return paths;
}

void ExpectWritten(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    EXPECT_TRUE(Contents(path) == Large().substr(0, 99999));
  }
}

TEST_P(FileTest, WritesOutliveTheirBlockOnAndItsThread) {
  const std::vector<std::string> paths = NewPaths();
  Runtime& first = runtime();
  std::thread([&] { first.BlockOn(StartAndDrop(paths)); }).join();
  Runtime second = NewRuntime();
  for (const std::string& path : paths) {
    EXPECT_EQ(second.BlockOn(ReadFile(path, kMiB)).value().size(), 99999U);
  }
  ExpectWritten(paths);
}

TEST_P(FileTest, WritesOutliveTheirRuntime) {
  const std::vector<std::string> paths = NewPaths();
  const int before = (runtime(), OpenDescriptors());
  BlockOn(StartAndDrop(paths));
  EndRuntime();
  ExpectWritten(paths);
  EXPECT_LT(OpenDescriptors(), before);
}

TEST_P(FileTest, WriteOutlivesAPoolThatNeverGetsToIt) {
  const std::string path = NewPath();
  File file = Open(path);
  const Jam jam(runtime());
  Ok(BlockOn(file.Write("kept")).status());
  runtime().Shutdown(absl::ZeroDuration()).IgnoreError();
  EXPECT_EQ(Contents(path), "kept");
  Ok(NewRuntime().BlockOn(file.Close()));
}

TEST(FileOnARingOfTwo, FinishesEveryCall) {
  const auto run = [](absl::StatusOr<Runtime> runtime) {
    if (!runtime.ok()) GTEST_SKIP() << runtime.status();
    File file = InMemory(Large());
    std::string read(600, '?');
    std::vector<Async<absl::StatusOr<size_t>>> reads;
    reads.reserve(read.size());
    for (size_t i = 0; i < read.size(); ++i) {
      reads.push_back(file.ReadAt({&read[i], 1}, i));
    }
    runtime->BlockOn(JoinAll(std::move(reads)));
    EXPECT_EQ(read, Large().substr(0, read.size()));
    const std::vector<std::string> paths = NewPaths();
    runtime->BlockOn(StartAndDrop(paths));
    runtime = absl::CancelledError();
    ExpectWritten(paths);
  };
  run(Runtime::Create(SingleThread{}, IoUring{.entries = 2}));
  run(Runtime::Create(ThreadPool{.threads = 2}, IoUring{.entries = 2}));
  run(Runtime::Create(WorkStealing{.threads = 2}, IoUring{.entries = 2}));
}

// A reactor that hands its file calls to the test.
class ScriptedFileTest : public ::testing::Test {
 protected:
  class Scripted final : public Reactor {
   public:
    explicit Scripted(ScriptedFileTest& test)
        : Reactor("scripted"), test_(test) {}

    bool Wait(Instant deadline) override { return inner_->Wait(deadline); }
    void Notify() override { inner_->Notify(); }
    SourcePtr Open(Descriptor socket, Protocol protocol) override {
      return inner_->Open(std::move(socket), protocol);
    }
    bool StartFileCall(FileCall& call) override {
      if (test_.holding_) test_.calls_.push_back(&call);
      return test_.holding_;
    }

   private:
    void Drain() override { inner_->Shutdown(); }

    ScriptedFileTest& test_;
    std::unique_ptr<Reactor> inner_ =
        Epoll{}.Create(Sharing::kExclusive).value();
  };

  // Completes the one call that has been started.
  void Complete(IoResult result) {
    ASSERT_EQ(calls_.size(), 1U);
    FileCall& call = *std::exchange(calls_, {}).front();
    call.result = result;
    Waker(std::move(call.done)).Wake();
  }

  bool holding_ = false;
  std::vector<FileCall*> calls_;
  Runtime runtime_ = Runtime::Create(SingleThread{}, [this](Sharing) {
                       return std::make_unique<Scripted>(*this);
                     }).value();
  const std::string path_ = NewPath();
  File file_ = runtime_.BlockOn(File::Open(path_, kScratch)).value();
};

TEST_F(ScriptedFileTest, PoolFinishesCancelledAndShortWrites) {
  holding_ = true;
  for (const IoResult result : {-ECANCELED, 1}) {
    Ok(runtime_.BlockOn(file_.Write("abc")).status());
    Complete(result);
    Ok(runtime_.BlockOn(file_.Flush()));
  }
  EXPECT_EQ(Contents(path_), std::string("abc\0bc", 6));
}

TEST_F(ScriptedFileTest, DroppedWriteKeepsItsDescriptorAndHoldsBackTheNext) {
  File other = runtime_.BlockOn(File::Open(path_, kScratch)).value();
  const int fd = other.native_handle();
  holding_ = true;
  runtime_.BlockOn([&]() -> Async<void> {
    {
      File dropped = std::move(other);
      const std::string bytes(99, 'o');
      EXPECT_FALSE(co_await TryOnce(dropped.WriteAt(bytes, 0)));
    }
    EXPECT_NE(::fcntl(fd, F_GETFD), -1);
    holding_ = false;
    std::array<char, 1> byte{};
    EXPECT_FALSE(co_await TryOnce(file_.ReadAt(byte, 0)));
    EXPECT_FALSE(co_await TryOnce(file_.Write("new")));
    Complete(-ECANCELED);
    Ok(co_await file_.WriteAll("new"));
  });
  EXPECT_EQ(Contents(path_), "new" + std::string(96, 'o'));
  EXPECT_TRUE(Eventually([&] { return ::fcntl(fd, F_GETFD) == -1; }));
}

TEST_F(ScriptedFileTest, NextSyncGivesTheErrorOfADroppedOne) {
  holding_ = true;
  runtime_.BlockOn([&]() -> Async<void> {
    EXPECT_FALSE(co_await TryOnce(file_.Sync()));
    holding_ = false;
    auto next = file_.Sync();
    EXPECT_FALSE(co_await PollOnce(next));
    Complete(-EIO);
    Fails(co_await Resume(next), EIO, "sync " + path_);
  });
}

// The kernel would tell the second that all is well.
TEST_F(ScriptedFileTest, EverySyncGivesTheErrorOfAnEarlierOne) {
  holding_ = true;
  runtime_.BlockOn([&]() -> Async<void> {
    auto first = file_.Sync();
    auto second = file_.SyncData();
    EXPECT_FALSE(co_await PollOnce(first));
    holding_ = false;
    EXPECT_FALSE(co_await PollOnce(second));
    Complete(-EIO);
    Fails(co_await Resume(second), EIO, "sync " + path_);
    Fails(co_await Resume(first), EIO, "sync " + path_);
  });
}

TEST_F(ScriptedFileTest, ReportsNoSyncErrorThatWasReceived) {
  ErrorLog log;
  holding_ = true;
  runtime_.BlockOn([&]() -> Async<void> {
    File file = std::move(file_);
    auto sync = file.Sync();
    EXPECT_FALSE(co_await PollOnce(sync));
    Complete(-EIO);
    Fails(co_await Resume(sync), EIO, "sync " + path_);
  });
  EXPECT_TRUE(log.errors().empty());
}

TEST_F(ScriptedFileTest, TruncationKeepsItsPlaceInLine) {
  holding_ = true;
  runtime_.BlockOn([&]() -> Async<void> {
    Ok((co_await file_.Write("old bytes")).status());
    holding_ = false;
    auto both = TryJoin(file_.Truncate(0), file_.WriteAllAt("new", 0));
    EXPECT_FALSE(co_await PollOnce(both));
    Complete(-ECANCELED);
    EXPECT_TRUE((co_await Resume(both)).ok());
  });
  EXPECT_EQ(Contents(path_), "new");
}

// As a Generator leaves one when nobody is asking it for an item.
TEST_F(ScriptedFileTest, WithdrawnOperationHoldsNobodyUp) {
  const auto park = [](Async<absl::Status>& operation) {
    return PollFn([&operation](Context& cx) {
      while (!cx.ShouldYield()) cx.Spend();
      cx.Spend(-1);  // Enough for one step.
      if (!operation.poll(cx).is_ready()) operation.withdraw();
      return Ready();
    });
  };
  runtime_.BlockOn([&]() -> Async<void> {
    auto write = file_.WriteAllAt("a", 0);
    auto sync = file_.Sync();
    co_await park(write);
    co_await park(sync);
    Ok(co_await Timeout(conformance::kHang, file_.WriteAllAt("b", 1)));
    Ok(co_await Timeout(conformance::kHang, file_.Sync()));
  });
}

TEST_F(ScriptedFileTest, KeepsAnErrorThatCameJustBeforeTheDrop) {
  holding_ = true;
  runtime_.BlockOn([&]() -> Async<void> {
    auto write = file_.WriteAll("abc");
    EXPECT_FALSE(co_await PollOnce(write));
    Complete(-EIO);
  });
  Fails(runtime_.BlockOn(file_.Flush()), EIO, "write " + path_);
}

TEST_F(ScriptedFileTest, CloseWaitsForADroppedReadAndGivesItsOwnError) {
  File file = InMemory("abc");
  if (AnswersFromCache(file)) GTEST_SKIP() << "tmpfs has RWF_NOWAIT";
  const Descriptor closer(file.native_handle());  // The script closes nothing.
  holding_ = true;
  runtime_.BlockOn([&]() -> Async<void> {
    std::array<char, 1> byte{};
    EXPECT_FALSE(co_await TryOnce(file.Read(byte)));
    auto close = file.Close();
    EXPECT_FALSE(co_await PollOnce(close));
    Complete(1);
    EXPECT_FALSE(co_await PollOnce(close));
    Complete(-EDQUOT);
    Fails(co_await Resume(close), EDQUOT, "close descriptor");
  });
}

using FileDeathTest = ScriptedFileTest;

TEST_F(FileDeathTest, UseAfterCloseStops) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Ok(runtime_.BlockOn(file_.Close()));
  EXPECT_DEATH(file_.position(), "used after it was closed");
}

TEST_F(FileDeathTest, CloseBesideAnotherOperationStops) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto misuse = [&]() -> Async<void> {
    holding_ = true;
    auto write = file_.WriteAll(Large());
    auto close = file_.Close();
    co_await PollOnce(write);
    co_await PollOnce(close);
    Complete(kMiB);
    co_await PollOnce(write);
  };
  EXPECT_DEATH(runtime_.BlockOn(misuse), "closed while another operation");
}

}  // namespace
}  // namespace pollen
