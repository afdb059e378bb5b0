// Finds the contenders. `root` is the directory that holds the built programs,
// laid out as the repository is.

#ifndef POLLEN_BENCH_LINEUP_H_
#define POLLEN_BENCH_LINEUP_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "pollen/bench/contender.h"

namespace pollen::bench {

// Every executor with every reactor. Each answers to "executor+reactor", to
// either half and to "all". Multi-threaded executors get `threads` workers.
absl::StatusOr<std::vector<Contender>> FindPairings(const std::string& root,
                                                    int threads);

// The peers that `pairings` are compared with. The first call on a machine
// downloads and builds Tokio and Asio.
absl::StatusOr<std::vector<Contender>> FindPeers(
    const std::string& root, int threads,
    const std::vector<Contender>& pairings);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_LINEUP_H_
