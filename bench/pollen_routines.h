// Pollen's side of the scheduling workloads, through its public API alone.

#ifndef POLLEN_BENCH_POLLEN_ROUTINES_H_
#define POLLEN_BENCH_POLLEN_ROUTINES_H_

#include <cstdint>
#include <string_view>

#include "pollen/pollen.h"

namespace pollen::bench {

// Does `count` repetitions of a job shaped by `size`, and gives their checksum.
using RoutineFunction = Async<int64_t> (*)(int64_t size, int64_t count);

// Null if there is no such routine.
RoutineFunction FindRoutine(std::string_view name);

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_POLLEN_ROUTINES_H_
