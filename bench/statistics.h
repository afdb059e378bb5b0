// Order statistics, which one disturbed round cannot move.

#ifndef POLLEN_BENCH_STATISTICS_H_
#define POLLEN_BENCH_STATISTICS_H_

#include <vector>

namespace pollen::bench {

// The value that `fraction` of `values` lie below, interpolated between
// neighbours. `values` must not be empty.
double Quantile(std::vector<double> values, double fraction);

double Median(std::vector<double> values);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_STATISTICS_H_
