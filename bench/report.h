// Turns results into tables.

#ifndef POLLEN_BENCH_REPORT_H_
#define POLLEN_BENCH_REPORT_H_

#include <string>
#include <vector>

#include "pollen/bench/results.h"
#include "pollen/bench/table.h"

namespace pollen::bench {

// A row for each contender, with the median of its rounds.
Table MedianTable(const Results& results);

// A row for each pairing and rival that both ran: how many times better the
// pairing did, so that above 1 is a win for every metric. A cell is the median
// of the ratios within each round, then their quartiles. In each column the
// rival is the variant with the best median.
Table RatioTable(const Results& results);

// A line for each cell that failed.
std::vector<std::string> Failures(const Results& results);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_REPORT_H_
