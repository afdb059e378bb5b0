// A row of the matrix: a pairing of Pollen, or a peer. Each runs in processes
// of its own, started afresh for every measurement.
//
// A worker runs routines. For each line "ROUTINE SIZE COUNT" on its input it
// runs that routine as a task and prints "CHECKSUM NANOSECONDS", or "unknown".
// It exits when its input ends.
//
// A server echoes TCP. It takes `--port=0`, and prints "listening on HOST:PORT"
// when it is ready. A kv server starts in the same way, unless it is Redis, and
// speaks Redis's protocol.

#ifndef POLLEN_BENCH_CONTENDER_H_
#define POLLEN_BENCH_CONTENDER_H_

#include <string>
#include <vector>

#include "pollen/bench/child_process.h"
#include "pollen/bench/name_filter.h"

namespace pollen::bench {

struct Contender {
  const std::string& name() const { return names.front(); }
  std::string label() const {
    return emulated ? name() + " (emulated)" : name();
  }

  Names names;
  // Why it cannot run on this machine; empty if it can.
  std::string unavailable = {};
  int threads = 1;
  // It runs over a compatibility library, so its figures are not its own.
  bool emulated = false;

  // Each is empty if it has none.
  Command worker = {};
  Command server = {};
  Command kv_server = {};
  std::vector<std::string> spin_flags = {};  // Make the server poll, if it can.

  // For a peer: what it is a variant of. Ratios use the best variant.
  std::string family = {};
  // For a pairing: the families that it is compared with.
  std::vector<std::string> rivals = {};
};

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_CONTENDER_H_
