// What Asio's routines share.

#ifndef POLLEN_BENCH_PEERS_ASIO_ROUTINES_H_
#define POLLEN_BENCH_PEERS_ASIO_ROUTINES_H_

// The linter also reads this file, on machines that have no Asio.
#if __has_include(<asio.hpp>)

#include <asio.hpp>
#include <cstdint>
#include <exception>
#include <string_view>
#include <utility>

namespace pollen::bench {

// Naming the executor's type avoids any_io_executor's indirect calls. Each
// operation takes the default token, `deferred`, which needs no frame.
using Executor = asio::io_context::executor_type;
using Task = asio::awaitable<int64_t, Executor>;
using Routine = Task (*)(Executor, int64_t size, int64_t count);

// Null if there is no such routine.
Routine FindIoRoutine(std::string_view name);

// The completion handler of a task whose error should end the worker.
inline void Rethrow(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

// Spawns `make(i)` for each of `tasks` and completes with the sum of their
// results. A count in the completion handlers is Asio's cheapest join.
template <typename Counter>
auto SumOfTasks(Executor executor, int64_t tasks, auto make) {
  const auto start = [](auto handler, const Executor& executor, int64_t tasks,
                        const auto& make) {
    struct Group {
      void Finish(int64_t result) {
        sum += result;
        if (--left > 0) return;
        auto resume = asio::append(std::move(parent), int64_t{sum});
        delete this;
        asio::post(std::move(resume));
      }

      decltype(handler) parent;
      Counter left;
      Counter sum = 0;
    };
    // The extra count keeps the parent suspended until this loop has ended.
    auto* const group = new Group{std::move(handler), tasks + 1};
    for (int64_t i = 0; i < tasks; ++i) {
      asio::co_spawn(executor, make(i),
                     [group](const std::exception_ptr& error, int64_t result) {
                       Rethrow(error);
                       group->Finish(result);
                     });
    }
    group->Finish(0);
  };
  return asio::async_initiate<const asio::deferred_t&, void(int64_t)>(
      start, asio::deferred, executor, tasks, make);
}

}  // namespace pollen::bench

#endif  // __has_include(<asio.hpp>)

#endif  // POLLEN_BENCH_PEERS_ASIO_ROUTINES_H_
