// Runs the matrix on Google Benchmark, with one benchmark for each measurement,
// named "round:N/WORKLOAD/CONTENDER".
//
// A round measures every contender at one workload, then at the next, so the
// two sides of a ratio meet the same noise. Even rounds take the contenders in
// reverse, so that none always follows the same neighbour.

#ifndef POLLEN_BENCH_ROUNDS_H_
#define POLLEN_BENCH_ROUNDS_H_

#include "pollen/bench/results.h"
#include "pollen/bench/workload.h"

namespace pollen::bench {

enum class Progress { kBrief, kEveryMeasurement };

// Fills in `results.cells`, and shows progress on standard error. A cell that
// fails is not measured again.
void RunRounds(int rounds, const Settings& settings, Progress progress,
               Results& results);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_ROUNDS_H_
