// Plain-text tables for a terminal.

#ifndef POLLEN_BENCH_TABLE_H_
#define POLLEN_BENCH_TABLE_H_

#include <cstddef>
#include <string>
#include <vector>

namespace pollen::bench {

struct Table {
  // Columns under one title.
  struct Group {
    std::string title;
    std::vector<std::string> columns;
  };
  struct Row {
    std::string label;
    std::vector<std::string> cells;  // One for each column of each group.
    std::string note;                // If set, shown in place of the cells.
  };

  std::vector<Group> groups;
  std::vector<Row> rows;
};

// Groups that would pass `max_width` continue in another block below.
std::string FormatTable(const Table& table, size_t max_width = 120);

// Three significant digits, or all the whole ones: "0.123", "12.3", "1234".
std::string FormatNumber(double value);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_TABLE_H_
