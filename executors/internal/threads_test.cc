#include "pollen/executors/internal/threads.h"

#include <sched.h>

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

#include "gtest/gtest.h"

namespace pollen::internal {
namespace {

class Cgroups : public ::testing::Test {
 protected:
  ~Cgroups() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const std::string& text) {
    std::filesystem::create_directories(
        std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }

  const std::string root_ = ::testing::TempDir() + "/cgroups";
};

TEST_F(Cgroups, TheTightestAncestorWinsAndRoundsUp) {
  Write("/proc/self/cgroup", "0::/pod/container\n");
  Write("/sys/fs/cgroup/pod/container/cpu.max", "max 100000\n");
  EXPECT_EQ(CgroupProcessors(root_), std::nullopt);
  Write("/sys/fs/cgroup/cpu.max", "800000 100000\n");
  Write("/sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(CgroupProcessors(root_), 3);
}

TEST_F(Cgroups, VersionOneIsReadToo) {
  Write("/proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/job\n");
  Write("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  for (const std::string group : {"job", "other"}) {
    Write("/sys/fs/cgroup/cpu/" + group + "/cpu.cfs_period_us", "1000\n");
    Write("/sys/fs/cgroup/cpu/" + group + "/cpu.cfs_quota_us",
          group == "job" ? "2000\n" : "1\n");
  }
  EXPECT_EQ(CgroupProcessors(root_), 2);
}

TEST(WorkerCount, HonoursTheAffinityMask) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(WorkerCount(0).value(), 1);
    EXPECT_EQ(WorkerCount(5).value(), 5);
  }).join();
}

}  // namespace
}  // namespace pollen::internal
