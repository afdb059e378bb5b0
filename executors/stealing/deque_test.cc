#include "pollen/executors/stealing/deque.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <thread>
#include <vector>

#include "gtest/gtest.h"

namespace pollen::internal {
namespace {

TEST(Deque, HasTwoEndsAndACapacity) {
  std::array<int, 5> items{};
  Deque<int, 4> deque;
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(deque.Push(items[i]));
  EXPECT_FALSE(deque.Push(items[4]));
  EXPECT_EQ(deque.PopNewest(), &items[3]);
  EXPECT_EQ(deque.TakeOldest(), items.data());
  EXPECT_EQ(deque.size(), 2U);
}

TEST(Deque, ChangesEpochOnlyAfterRunningEmpty) {
  int item = 0;
  Deque<int, 4> deque;
  EXPECT_TRUE(deque.Push(item));
  const uint64_t epoch = deque.epoch();
  EXPECT_TRUE(deque.Push(item));
  EXPECT_EQ(deque.epoch(), epoch);
  while (deque.PopNewest() != nullptr) {
  }
  EXPECT_TRUE(deque.Push(item));
  EXPECT_NE(deque.epoch(), epoch);
}

TEST(Deque, EachItemGoesToExactlyOneTaker) {
  std::vector<int> taken(200'000);
  Deque<int, 8> deque;
  std::atomic<bool> done = false;
  const auto take = [](int* item) {
    if (item != nullptr) ++*item;
  };
  const auto steal = [&] {
    while (!done || !deque.empty()) take(deque.TakeOldest());
  };
  std::array<std::thread, 2> thieves = {std::thread(steal), std::thread(steal)};
  int pushed = 0;
  for (int& item : taken) {
    while (!deque.Push(item)) take(deque.TakeOldest());
    if (++pushed % 3 != 0) take(deque.PopNewest());
  }
  done = true;
  for (std::thread& thief : thieves) thief.join();
  EXPECT_EQ(taken, std::vector<int>(taken.size(), 1));
}

}  // namespace
}  // namespace pollen::internal
