// What a run of the matrix found.

#ifndef POLLEN_BENCH_RESULTS_H_
#define POLLEN_BENCH_RESULTS_H_

#include <map>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/workload.h"

namespace pollen::bench {

// One contender at one workload.
struct Cell {
  std::map<int, Sample> samples;  // By round.
  absl::Status failure;
};

struct Results {
  Results(std::vector<Contender> rows, std::vector<Workload> columns)
      : contenders(std::move(rows)),
        workloads(std::move(columns)),
        cells(contenders.size(), std::vector<Cell>(workloads.size())) {}

  std::vector<Contender> contenders;
  std::vector<Workload> workloads;
  std::vector<std::vector<Cell>> cells;  // By contender, then workload.
};

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_RESULTS_H_
