#include "pollen/bench/name_filter.h"

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace pollen::bench {
namespace {

using ::testing::ElementsAre;

struct Item {
  Names names;
};

absl::StatusOr<Names> Choose(const Names& wanted) {
  const std::vector<Item> items = {{{"pool+epoll", "pool", "epoll"}},
                                   {{"pool+io_uring", "pool", "io_uring"}},
                                   {{"solo+epoll", "solo", "epoll"}}};
  const auto chosen = FilterByName("pairing", items, wanted);
  if (!chosen.ok()) return chosen.status();
  Names names;
  for (const Item& item : *chosen) names.push_back(item.names.front());
  return names;
}

TEST(FilterByName, IgnoresCaseAndPunctuation) {
  for (const char* name : {"pool+io_uring", "Pool/IO-uring", "iouring"}) {
    EXPECT_THAT(Choose({name}).value(), ElementsAre("pool+io_uring")) << name;
  }
}

TEST(FilterByName, GivesEachMatchOnceAndInOrder) {
  EXPECT_THAT(Choose({"solo", "epoll"}).value(),
              ElementsAre("pool+epoll", "solo+epoll"));
}

TEST(FilterByName, AnUnknownNameListsTheChoices) {
  EXPECT_EQ(Choose({"pool", "poll"}).status().message(),
            "unknown pairing 'poll'; the choices are pool+epoll, "
            "pool+io_uring, solo+epoll; or epoll, io_uring, pool, solo");
}

}  // namespace
}  // namespace pollen::bench
