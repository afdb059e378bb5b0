// Ways to measure a routine in a contender's worker. Each checks the checksum
// of every run, warm-ups included.

#ifndef POLLEN_BENCH_ROUTINE_METHODS_H_
#define POLLEN_BENCH_ROUTINE_METHODS_H_

#include <cstdint>
#include <map>
#include <string>

#include "pollen/bench/workload.h"

namespace pollen::bench {

// A routine does COUNT repetitions of a job whose shape is set by SIZE.
struct Routine {
  std::string name;
  int size;
  // What one repetition adds to the checksum.
  int64_t (*checksum)(int64_t size);
};

// Nanoseconds for each operation, of which a repetition has `operations`.
Method TimePerOperation(Routine routine, int operations);

// The same, for a routine whose size is its number of operations.
Method TimePerOperation(Routine routine);

// Megabytes a second, for a routine that moves `size` bytes a repetition.
Method Throughput(Routine routine);

// Milliseconds for each repetition, and the worker's peak memory.
Method TimeAndPeakMemory(Routine routine);

// Milliseconds for each repetition.
Method TimePerRepetition(Routine routine);

// What each of the routine's `size` items adds to the worker's peak memory.
Method BytesPerItem(Routine routine);

// The contents of files, by the environment variable that gives each one's
// path.
using Inputs = std::map<std::string, std::string>;

// `method`, with temporary files for the worker to read. They have just been
// written, so they are in the page cache.
Method WithInputs(Inputs (*inputs)(const Settings&), Method method);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_ROUTINE_METHODS_H_
