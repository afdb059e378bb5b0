// Every workload of the matrix.

#ifndef POLLEN_BENCH_CATALOG_H_
#define POLLEN_BENCH_CATALOG_H_

#include <vector>

#include "pollen/bench/workload.h"

namespace pollen::bench {

// All of them also answer to "all", and the short list to "default".
std::vector<Workload> AllWorkloads();

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_CATALOG_H_
