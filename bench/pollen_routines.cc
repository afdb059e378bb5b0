#include "pollen/bench/pollen_routines.h"

#include <atomic>
#include <cstdint>
#include <numeric>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/attributes.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "pollen/pollen.h"

namespace pollen::bench {
namespace {

constexpr int kConcurrency = 16;

// Not inlined, so the compiler cannot elide its frame.
ABSL_ATTRIBUTE_NOINLINE Async<int64_t> Identity(int64_t value) {
  co_return value;
}

Async<int64_t> SpawnAndJoin(int64_t batch, int64_t count) {
  Handles handles;
  handles.reserve(batch);
  int64_t sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t j = 0; j < batch; ++j) handles.push_back(Spawn(Identity(j)));
    sum += co_await Sum(handles);
  }
  co_return sum;
}

Async<int64_t> Yields(int64_t count) {
  int64_t done = 0;
  for (; done < count; ++done) co_await Yield();
  co_return done;
}

Async<int64_t> YieldsAtDepth(int64_t depth, int64_t count) {
  if (depth <= 1) co_return co_await Yields(count);
  co_return co_await YieldsAtDepth(depth - 1, count);
}

Async<int64_t> TasksAtDepth(int64_t depth, int64_t count) {
  return SumOfTasks<YieldsAtDepth>(100, depth, count);
}

Async<int64_t> Timeouts(int64_t count) {
  int64_t in_time = 0;
  for (int64_t i = 0; i < count; ++i) {
    const absl::Status status = co_await Timeout(absl::Seconds(10), Yield());
    if (status.ok()) ++in_time;
  }
  co_return in_time;
}

Async<int64_t> Fib(int64_t n) {
  if (n < 2) co_return n;
  JoinHandle<int64_t> spawned = Spawn(Fib(n - 1));
  const int64_t here = co_await Fib(n - 2);
  co_return here + co_await spawned;
}

// Sums the numbers from `first` with a tree of tasks, ten children to a node.
Async<int64_t> Skynet(int64_t first, int64_t leaves) {
  if (leaves <= 1) co_return first;
  const int64_t share = leaves / 10;
  Handles children;
  children.reserve(10);
  for (int64_t i = 0; i < 10; ++i) {
    children.push_back(Spawn(Skynet(first + i * share, share)));
  }
  co_return co_await Sum(children);
}

Async<int64_t> SkynetRoot(int64_t leaves) { return Skynet(0, leaves); }

Async<int64_t> NestedAwaits(int64_t calls) {
  int64_t sum = 0;
  for (int64_t i = 0; i < calls; ++i) sum += co_await Identity(1);
  co_return sum;
}

// `parked` is relaxed throughout: it publishes nothing else.
Async<void> Parked(std::atomic<int64_t>* parked) {
  parked->fetch_add(1, std::memory_order_relaxed);
  co_await Never();
}

Async<int64_t> Park(int64_t tasks) {
  std::atomic<int64_t> parked = 0;
  TaskGroup<void> group;
  for (int64_t i = 0; i < tasks; ++i) group.Spawn(Parked(&parked));
  while (parked.load(std::memory_order_relaxed) < tasks) co_await Yield();
  co_return parked.load(std::memory_order_relaxed);
}

Async<int64_t> Joins(int64_t count) {
  int64_t done = 0;
  for (; done < count; ++done) co_await Join(Yield(), Yield());
  co_return done;
}

Async<int64_t> AfterYield(int64_t value) {
  co_await Yield();
  co_return value;
}

Async<int64_t> JoinAllOf(int64_t size) {
  std::vector<Async<int64_t>> futures;
  futures.reserve(size);
  for (int64_t i = 0; i < size; ++i) futures.push_back(AfterYield(i));
  const std::vector<int64_t> values = co_await JoinAll(std::move(futures));
  co_return std::reduce(values.begin(), values.end());
}

auto Indices(int64_t size) {
  return Iterate(std::views::iota(int64_t{0}, size));
}

// Hides `value` from the optimiser, as Rust's black_box does.
int64_t Opaque(int64_t value) {
  asm volatile("" : "+m"(value) : : "memory");
  return value;
}

Async<int64_t> MapAndFilter(int64_t items) {
  int64_t sum = 0;
  auto triples = Map(Indices(items), [](int64_t i) { return Opaque(3 * i); });
  auto even = Filter(std::move(triples), [](int64_t i) { return i % 2 == 0; });
  co_await ForEach(std::move(even), [&](int64_t i) { sum += i; });
  co_return sum;
}

Async<int64_t> Concurrently(int64_t items) {
  int64_t sum = 0;
  co_await ForEach(Indices(items), kConcurrency, [&](int64_t i) -> Async<void> {
    co_await Yield();
    sum += i;
  });
  co_return sum;
}

}  // namespace

Async<int64_t> Sum(Handles& handles) {
  int64_t sum = 0;
  for (JoinHandle<int64_t>& handle : handles) sum += co_await handle;
  handles.clear();
  co_return sum;
}

RoutineFunction FindRoutine(std::string_view name) {
  Routines routines = {
      {"spawn", SpawnAndJoin},
      {"yield", SumOfTasks<Yields, int64_t>},
      {"yield_at_depth", TasksAtDepth},
      {"timeouts", SumOfTasks<Timeouts, int64_t>},
      {"fib", Repeat<Fib>},
      {"skynet", Repeat<SkynetRoot>},
      {"nested_await", Repeat<NestedAwaits>},
      {"park", Repeat<Park>},
      {"join", SumOfTasks<Joins, int64_t>},
      {"join_all", Repeat<JoinAllOf>},
      {"stream", Repeat<MapAndFilter>},
      {"for_each_concurrent", Repeat<Concurrently>},
  };
  routines.merge(ChannelRoutines());
  routines.merge(IoRoutines());
  routines.merge(SyncRoutines());
  const auto found = routines.find(name);
  return found == routines.end() ? nullptr : found->second;
}

}  // namespace pollen::bench
