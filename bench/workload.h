// A group of columns in the matrix: one way to measure a contender.

#ifndef POLLEN_BENCH_WORKLOAD_H_
#define POLLEN_BENCH_WORKLOAD_H_

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/name_filter.h"

namespace pollen::bench {

struct Settings {
  // `size`, or less in a tiny run.
  int Scaled(int size) const { return tiny ? std::min(size, 10) : size; }

  absl::Duration window;  // How long one measurement should take.
  bool tiny = false;      // Check that everything runs; measure nothing useful.
};

struct Metric {
  enum Better { kLower, kHigher, kNotCompared };

  std::string unit;
  Better better = kLower;
};

// One value for each of a workload's metrics.
using Sample = std::vector<double>;

struct Method {
  std::vector<Metric> metrics;
  // kUnimplemented means that the contender does not take part. Any other
  // error, such as a wrong result, fails the run.
  std::function<absl::StatusOr<Sample>(const Contender&, const Settings&)>
      measure;
};

struct Workload {
  const std::string& name() const { return names.front(); }

  Names names;
  Method method;
};

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_WORKLOAD_H_
