#include "pollen/bench/routine_methods.h"

#include <sys/types.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/bench/child_process.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/resources.h"
#include "pollen/bench/workload.h"
#include "pollen/reactors/descriptor.h"

namespace pollen::bench {
namespace {

struct Cost {
  absl::Duration time;  // Of one repetition.
  int64_t peak_bytes;
};

// Gives the time of one repetition.
absl::StatusOr<absl::Duration> Run(ChildProcess& worker, const Routine& routine,
                                   int size, int64_t count) {
  const std::string request = absl::StrCat(routine.name, " ", size, " ", count);
  if (absl::Status status = worker.WriteLine(request); !status.ok()) {
    return status;
  }
  const absl::StatusOr<std::string> answer = worker.ReadLine();
  if (!answer.ok()) return answer.status();
  if (*answer == "unknown") return absl::UnimplementedError(routine.name);
  const int64_t expected = routine.checksum(size) * count;
  int64_t checksum = 0;
  int64_t nanoseconds = 0;
  if (!(std::istringstream(*answer) >> checksum >> nanoseconds) ||
      checksum != expected) {
    return absl::DataLossError(absl::StrCat("'", request, "' answered '",
                                            *answer, "', but its checksum is ",
                                            expected));
  }
  return absl::Nanoseconds(std::max<int64_t>(nanoseconds, 1)) / count;
}

// Warms up with ever longer runs, which also find the count that fills
// `window`, then times that count. If a cost that is paid once made the count
// too low, it goes on.
absl::StatusOr<absl::Duration> RunWarm(ChildProcess& worker,
                                       const Routine& routine, int size,
                                       absl::Duration window) {
  bool warm = false;
  for (int64_t count = 1;;) {
    absl::StatusOr<absl::Duration> time = Run(worker, routine, size, count);
    if (!time.ok()) return time.status();
    if (warm && *time * count >= window / 3) return time;
    warm = *time * count >= window / 10;
    count = warm ? std::max<int64_t>(window / *time, 1) : count * 4;
  }
}

// Starts a worker, lets `run` use it, and checks that it then exits cleanly.
absl::StatusOr<Cost> InFreshWorker(const Contender& contender, auto run) {
  if (contender.worker.empty()) return absl::UnimplementedError("no worker");
  absl::StatusOr<ChildProcess> worker = ChildProcess::Start(contender.worker);
  if (!worker.ok()) return worker.status();
  const absl::StatusOr<absl::Duration> time = run(*worker);
  if (!time.ok()) return time.status();
  const absl::StatusOr<int64_t> peak = PeakResidentBytes(worker->pid());
  if (!peak.ok()) return peak.status();
  if (const auto rest = worker->Finish(); !rest.ok()) return rest.status();
  return Cost{*time, *peak};
}

// The `measure` of a method that times `routine` and reports `to_sample(cost)`.
auto Timed(Routine routine, auto to_sample) {
  return [routine = std::move(routine), to_sample](
             const Contender& contender,
             const Settings& settings) -> absl::StatusOr<Sample> {
    const absl::StatusOr<Cost> cost =
        InFreshWorker(contender, [&](ChildProcess& worker) {
          return RunWarm(worker, routine, settings.Scaled(routine.size),
                         settings.window);
        });
    if (!cost.ok()) return cost.status();
    return to_sample(*cost);
  };
}

// Children inherit it, and it cannot be left behind.
absl::StatusOr<Descriptor> NamelessFile(std::string_view contents) {
  std::string path = std::filesystem::temp_directory_path() / "pollen.XXXXXX";
  Descriptor file(mkstemp(path.data()));
  if (file.get() < 0) return absl::ErrnoToStatus(errno, "creating " + path);
  unlink(path.c_str());
  while (!contents.empty()) {
    const ssize_t taken = write(file.get(), contents.data(), contents.size());
    if (taken < 0) return absl::ErrnoToStatus(errno, "writing " + path);
    contents.remove_prefix(taken);
  }
  return file;
}

}  // namespace

Method TimePerOperation(Routine routine, int operations) {
  return {{{"ns"}}, Timed(std::move(routine), [operations](const Cost& cost) {
            return Sample{absl::ToDoubleNanoseconds(cost.time) / operations};
          })};
}

Method TimePerOperation(Routine routine) {
  const int operations = routine.size;
  return TimePerOperation(std::move(routine), operations);
}

Method Throughput(Routine routine) {
  const int bytes = routine.size;
  return {{{"MB/s", Metric::kHigher}},
          Timed(std::move(routine), [bytes](const Cost& cost) {
            return Sample{bytes / absl::ToDoubleMicroseconds(cost.time)};
          })};
}

Method TimeAndPeakMemory(Routine routine) {
  return {{{"ms"}, {"peak MiB"}},
          Timed(std::move(routine), [](const Cost& cost) {
            return Sample{absl::ToDoubleMilliseconds(cost.time),
                          static_cast<double>(cost.peak_bytes) / (1 << 20)};
          })};
}

Method TimePerRepetition(Routine routine) {
  return {{{"ms"}}, Timed(std::move(routine), [](const Cost& cost) {
            return Sample{absl::ToDoubleMilliseconds(cost.time)};
          })};
}

Method BytesPerItem(Routine routine) {
  auto measure = [routine = std::move(routine)](
                     const Contender& contender,
                     const Settings& settings) -> absl::StatusOr<Sample> {
    const auto cost_of = [&](int size) {
      return InFreshWorker(contender, [&](ChildProcess& worker) {
        return Run(worker, routine, size, 1);
      });
    };
    const int items = settings.Scaled(routine.size);
    const absl::StatusOr<Cost> empty = cost_of(0);
    if (!empty.ok()) return empty.status();
    const absl::StatusOr<Cost> full = cost_of(items);
    if (!full.ok()) return full.status();
    return Sample{static_cast<double>(full->peak_bytes - empty->peak_bytes) /
                  items};
  };
  return {{{"bytes"}}, std::move(measure)};
}

Method WithInputs(Inputs (*inputs)(const Settings&), Method method) {
  method.measure = [inputs, measure = std::move(method.measure)](
                       Contender contender,
                       const Settings& settings) -> absl::StatusOr<Sample> {
    if (contender.worker.empty()) return absl::UnimplementedError("no worker");
    std::vector<Descriptor> files;
    for (const auto& [name, contents] : inputs(settings)) {
      absl::StatusOr<Descriptor> file = NamelessFile(contents);
      if (!file.ok()) return file.status();
      contender.worker.insert(
          contender.worker.begin(),
          {"/usr/bin/env", absl::StrCat(name, "=/proc/self/fd/", file->get())});
      files.push_back(*std::move(file));
    }
    return measure(contender, settings);
  };
  return method;
}

}  // namespace pollen::bench
