#include "pollen/bench/table.h"

#include "gtest/gtest.h"

namespace pollen::bench {
namespace {

Table Example() {
  return {.groups = {{"spawn", {"ns"}}, {"echo", {"p50", "p99"}}},
          .rows = {{"one", {"1", "22", "4444"}, ""},
                   {"broken", {}, "a reason that is longer than the cells"}}};
}

TEST(FormatTable, AlignsCellsAndShowsANoteInTheirPlace) {
  EXPECT_EQ(FormatTable(Example()),
            "       | spawn |      echo\n"
            "       |    ns | p50   p99\n"
            "--------------------------\n"
            "one    |     1 |  22  4444\n"
            "broken | a reason that is longer than the cells\n");
}

TEST(FormatTable, WrapsBetweenGroups) {
  Table table = Example();
  table.rows.pop_back();
  EXPECT_EQ(FormatTable(table, 22),
            "    | spawn\n"
            "    |    ns\n"
            "-----------\n"
            "one |     1\n"
            "\n"
            "    |      echo\n"
            "    | p50   p99\n"
            "---------------\n"
            "one |  22  4444\n");
}

TEST(FormatNumber, KeepsThreeDigits) {
  EXPECT_EQ(FormatNumber(0), "0");
  EXPECT_EQ(FormatNumber(0.1234), "0.123");
  EXPECT_EQ(FormatNumber(5.126), "5.13");
  EXPECT_EQ(FormatNumber(9.999), "10.0");
  EXPECT_EQ(FormatNumber(-12.34), "-12.3");
  EXPECT_EQ(FormatNumber(12345.6), "12346");
}

}  // namespace
}  // namespace pollen::bench
