// ThreadPool: worker threads that share one first-in, first-out queue, and one
// more thread that waits on the reactor.
//
// It keeps the strictest order and suits long polls. Every event crosses
// threads, which makes it the slowest for short ones.
//
// Pass it to Runtime::Create. This struct is only a description, and can be
// dropped.

#ifndef POLLEN_EXECUTORS_THREAD_POOL_H_
#define POLLEN_EXECUTORS_THREAD_POOL_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/executors/executor.h"
#include "pollen/reactors/reactor.h"

namespace pollen {

struct ThreadPool {
  static constexpr std::string_view kName = "thread_pool";

  // Zero means one for each processor that the process may use.
  int threads = 0;

  // How long the reactor's thread polls for events before going to sleep.
  absl::Duration spin = absl::ZeroDuration();

  absl::StatusOr<std::unique_ptr<Executor>> Create(
      const ReactorFactory& make_reactor) const;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_THREAD_POOL_H_
