#include "pollen/bench/report.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/results.h"
#include "pollen/bench/statistics.h"
#include "pollen/bench/table.h"
#include "pollen/bench/workload.h"

namespace pollen::bench {
namespace {

constexpr char kNoValue[] = "-";

struct Column {
  size_t workload;
  size_t metric;
  Metric::Better better;
};

// Adds the headings of the metrics that `include` accepts to `table`.
std::vector<Column> AddColumns(const Results& results, Table& table,
                               bool (*include)(const Metric&)) {
  std::vector<Column> columns;
  for (size_t w = 0; w < results.workloads.size(); ++w) {
    const std::vector<Metric>& metrics = results.workloads[w].method.metrics;
    table.groups.push_back({results.workloads[w].name(), {}});
    for (size_t m = 0; m < metrics.size(); ++m) {
      if (!include(metrics[m])) continue;
      table.groups.back().columns.push_back(metrics[m].unit);
      columns.push_back({w, m, metrics[m].better});
    }
  }
  return columns;
}

bool HasValue(const Cell& cell) {
  return cell.failure.ok() && !cell.samples.empty();
}

double MedianOf(const Cell& cell, const Column& column) {
  std::vector<double> values;
  values.reserve(cell.samples.size());
  for (const auto& [round, sample] : cell.samples) {
    values.push_back(sample[column.metric]);
  }
  return Median(std::move(values));
}

std::string MedianText(const Cell& cell, const Column& column) {
  if (!cell.failure.ok()) return "FAILED";
  return HasValue(cell) ? FormatNumber(MedianOf(cell, column)) : kNoValue;
}

// Null if no variant of `family` has a value in this column.
const Cell* BestVariant(const Results& results, const std::string& family,
                        const Column& column) {
  const double sign = column.better == Metric::kHigher ? 1 : -1;
  const Cell* best = nullptr;
  for (size_t row = 0; row < results.contenders.size(); ++row) {
    const Cell& cell = results.cells[row][column.workload];
    if (results.contenders[row].family != family || !HasValue(cell)) continue;
    if (best == nullptr ||
        sign * MedianOf(cell, column) > sign * MedianOf(*best, column)) {
      best = &cell;
    }
  }
  return best;
}

std::string RatioText(const Cell& ours, const Cell* theirs,
                      const Column& column) {
  if (!HasValue(ours) || theirs == nullptr) return kNoValue;
  std::vector<double> ratios;
  for (const auto& [round, sample] : ours.samples) {
    const auto same_round = theirs->samples.find(round);
    if (same_round == theirs->samples.end()) continue;
    const double our = sample[column.metric];
    const double their = same_round->second[column.metric];
    if (our <= 0 || their <= 0) continue;  // Memory that did not grow.
    ratios.push_back(column.better == Metric::kHigher ? our / their
                                                      : their / our);
  }
  if (ratios.empty()) return kNoValue;
  return absl::StrFormat("%.2f (%.2f-%.2f)", Median(ratios),
                         Quantile(ratios, 0.25), Quantile(ratios, 0.75));
}

}  // namespace

Table MedianTable(const Results& results) {
  Table table;
  const std::vector<Column> columns =
      AddColumns(results, table, [](const Metric&) { return true; });
  for (size_t row = 0; row < results.contenders.size(); ++row) {
    const Contender& contender = results.contenders[row];
    Table::Row& line = table.rows.emplace_back();
    line.label = contender.label();
    if (!contender.unavailable.empty()) {
      line.note = "cannot run here: " + contender.unavailable;
    }
    for (const Column& column : columns) {
      line.cells.push_back(
          MedianText(results.cells[row][column.workload], column));
    }
  }
  return table;
}

Table RatioTable(const Results& results) {
  Table table;
  const std::vector<Column> columns =
      AddColumns(results, table, [](const Metric& metric) {
        return metric.better != Metric::kNotCompared;
      });
  for (size_t row = 0; row < results.contenders.size(); ++row) {
    const Contender& pairing = results.contenders[row];
    for (const std::string& rival : pairing.rivals) {
      Table::Row line;
      line.label = absl::StrCat(pairing.label(), " vs ", rival);
      bool has_value = false;
      for (const Column& column : columns) {
        line.cells.push_back(RatioText(results.cells[row][column.workload],
                                       BestVariant(results, rival, column),
                                       column));
        has_value |= line.cells.back() != kNoValue;
      }
      if (has_value) table.rows.push_back(std::move(line));
    }
  }
  return table;
}

std::vector<std::string> Failures(const Results& results) {
  std::vector<std::string> failures;
  for (size_t row = 0; row < results.contenders.size(); ++row) {
    for (size_t w = 0; w < results.workloads.size(); ++w) {
      const Cell& cell = results.cells[row][w];
      if (cell.failure.ok()) continue;
      failures.push_back(absl::StrCat(results.workloads[w].name(), " on ",
                                      results.contenders[row].name(), ": ",
                                      cell.failure.message()));
    }
  }
  return failures;
}

}  // namespace pollen::bench
