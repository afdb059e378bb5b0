#include "pollen/bench/table.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace pollen::bench {
namespace {

// A vertical slice of a table: the title, the column names, then each row.
using Lines = std::vector<std::string>;
constexpr size_t kHeaderLines = 2;

enum class Align { kLeft, kRight };

size_t Width(const Lines& lines) {
  return std::ranges::max(lines, {}, &std::string::size).size();
}

Lines Aligned(Lines lines, Align align) {
  const size_t width = Width(lines);
  for (std::string& line : lines) {
    line.insert(align == Align::kLeft ? line.size() : 0, width - line.size(),
                ' ');
  }
  return lines;
}

void AppendRight(Lines& left, std::string_view gap, const Lines& right) {
  for (size_t i = 0; i < left.size(); ++i) {
    absl::StrAppend(&left[i], gap, right[i]);
  }
}

Lines GroupLines(const Table& table, const Table::Group& group, size_t cell) {
  Lines lines(kHeaderLines + table.rows.size());
  std::string_view gap;
  for (const std::string& name : group.columns) {
    Lines column = {"", name};
    for (const Table::Row& row : table.rows) {
      column.push_back(row.note.empty() ? row.cells[cell] : "");
    }
    AppendRight(lines, gap, Aligned(column, Align::kRight));
    gap = "  ";
    ++cell;
  }
  lines.front() = group.title;
  return Aligned(lines, Align::kRight);
}

std::string FormatBlock(const Table& table, const Lines& labels, Lines block) {
  const std::string rule(Width(block), '-');
  for (size_t row = 0; row < table.rows.size(); ++row) {
    const std::string& note = table.rows[row].note;
    const size_t line = kHeaderLines + row;
    if (!note.empty()) block[line] = absl::StrCat(labels[line], " | ", note);
  }
  block.insert(block.begin() + kHeaderLines, rule);
  std::string text;
  for (const std::string& line : block) {
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

}  // namespace

std::string FormatTable(const Table& table, size_t max_width) {
  constexpr std::string_view kGap = " | ";
  Lines labels(kHeaderLines);
  for (const Table::Row& row : table.rows) labels.push_back(row.label);
  labels = Aligned(labels, Align::kLeft);

  std::string text;
  Lines block = labels;
  size_t cell = 0;
  for (const Table::Group& group : table.groups) {
    const Lines lines = GroupLines(table, group, cell);
    if (cell > 0 && Width(block) + kGap.size() + Width(lines) > max_width) {
      absl::StrAppend(&text, FormatBlock(table, labels, block), "\n");
      block = labels;
    }
    AppendRight(block, kGap, lines);
    cell += group.columns.size();
  }
  return text + FormatBlock(table, labels, block);
}

std::string FormatNumber(double value) {
  int decimals = 0;
  // The bounds are where rounding adds a digit.
  for (const double bound : {99.95, 9.995, 0.9995}) {
    if (value != 0 && std::abs(value) < bound) ++decimals;
  }
  return absl::StrFormat("%.*f", decimals, value);
}

}  // namespace pollen::bench
