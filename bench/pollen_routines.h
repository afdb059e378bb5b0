// Pollen's side of the workloads, through its public API alone.

#ifndef POLLEN_BENCH_POLLEN_ROUTINES_H_
#define POLLEN_BENCH_POLLEN_ROUTINES_H_

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "pollen/pollen.h"

namespace pollen::bench {

// Does `count` repetitions of a job shaped by `size`, and gives their checksum.
using RoutineFunction = Async<int64_t> (*)(int64_t size, int64_t count);

// Null if there is no such routine.
RoutineFunction FindRoutine(std::string_view name);

// The rest is for the files that define routines.

using Routines = std::map<std::string_view, RoutineFunction>;

Routines ChannelRoutines();
Routines IoRoutines();
Routines SyncRoutines();

using Handles = std::vector<JoinHandle<int64_t>>;

// Joins the tasks in order and leaves `handles` empty.
Async<int64_t> Sum(Handles& handles);

template <auto kTask>
Async<int64_t> SumOfTasks(int64_t tasks, auto... arguments) {
  Handles handles;
  for (int64_t i = 0; i < tasks; ++i) {
    handles.push_back(Spawn(kTask(arguments...)));
  }
  co_return co_await Sum(handles);
}

// The routine that runs `kJob(size)` afresh for each repetition.
template <auto kJob>
Async<int64_t> Repeat(int64_t size, int64_t count) {
  int64_t sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += co_await kJob(size);
  co_return sum;
}

// The routine that runs `kJob` once, for the operations of every repetition.
template <auto kJob>
Async<int64_t> InOneRun(int64_t size, int64_t count) {
  return kJob(size * count);
}

}  // namespace pollen::bench

#endif  // POLLEN_BENCH_POLLEN_ROUTINES_H_
