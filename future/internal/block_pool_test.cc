#include "pollen/future/internal/block_pool.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <thread>
#include <vector>

#include "absl/base/config.h"
#include "gtest/gtest.h"

namespace pollen::internal {
namespace {

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr bool kPooling = false;
#else
constexpr bool kPooling = true;
#endif

TEST(BlockPool, BlocksOfEverySizeAreWhole) {
  for (size_t size = 1; size < 150'000; size += 1 + size / 16) {
    auto* const first = static_cast<char*>(AllocateBlock(size));
    auto* const second = static_cast<char*>(AllocateBlock(size));
    std::memset(first, 1, size);
    std::memset(second, 2, size);
    ASSERT_EQ(first[0] + first[size - 1], 2) << size;
    FreeBlock(first, size);
    FreeBlock(second, size);
  }
}

TEST(BlockPool, ReusesBlocksThatStartOnACacheLine) {
  if (!kPooling) GTEST_SKIP();
  void* const block = AllocateBlock(100);
  const auto address = reinterpret_cast<uintptr_t>(block);
  EXPECT_EQ(address % 64, 0U);
  FreeBlock(block, 100);
  void* const again = AllocateBlock(120);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(again), address);
  FreeBlock(again, 120);
}

TEST(BlockPool, AThreadThatOnlyFreesKeepsABoundedAmount) {
  if (!kPooling) GTEST_SKIP();
  for (const size_t size : {200, 5000}) {
    std::vector<void*> blocks(4 * kMaxPooledBytesPerThread / size);
    std::thread([&] {
      for (void*& block : blocks) block = AllocateBlock(size);
    }).join();
    for (void* block : blocks) FreeBlock(block, size);
    EXPECT_LE(PooledBytes(), kMaxPooledBytesPerThread);
    EXPECT_GT(PooledBytes(), kMaxPooledBytesPerThread / 2);
  }
}

TEST(BlockPool, WorksAndKeepsNothingAfterItsThreadHasClosedIt) {
  struct Late {
    ~Late() {
      FreeBlock(AllocateBlock(64), 64);
      EXPECT_EQ(PooledBytes(), 0);
    }
  };
  std::thread([] {
    thread_local const Late kLate;  // Made before the pool, so destroyed after.
    FreeBlock(AllocateBlock(64), 64);
  }).join();
}

}  // namespace
}  // namespace pollen::internal
