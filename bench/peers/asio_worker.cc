// Asio's worker, as contender.h defines one, with Pollen's routines in the same
// shapes. provision.sh builds it.
//
//   asio_worker [THREADS]

// The linter also reads this file, on machines that have no Asio.
#if __has_include(<asio.hpp>)

#include <asio.hpp>
#include <asio/experimental/channel.hpp>
#include <asio/experimental/concurrent_channel.hpp>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <map>
#include <optional>
#include <sstream>
#include <string_view>
#include <thread>
#include <vector>

#include "pollen/bench/peers/asio_routines.h"
#include "pollen/bench/worker_protocol.h"

namespace pollen::bench {
namespace {

using Timer = asio::steady_timer::rebind_executor<Executor>::other;
using Message = void(asio::error_code, int64_t);

// One thread pays for no atomic counter and no lock in a channel.
struct OneThread {
  using Counter = int64_t;
  using Channel = asio::experimental::channel<Executor, Message>;
};

struct ManyThreads {
  using Counter = std::atomic<int64_t>;
  using Channel = asio::experimental::concurrent_channel<Executor, Message>;
};

// Not inlined, as Pollen's is not.
[[gnu::noinline]] Task Identity(int64_t value) { co_return value; }

template <typename Mode>
Task SpawnAndJoin(Executor executor, int64_t batch, int64_t count) {
  int64_t sum = 0;
  for (int64_t i = 0; i < count; ++i) {
    sum +=
        co_await SumOfTasks<typename Mode::Counter>(executor, batch, Identity);
  }
  co_return sum;
}

// Unlike post, defer uses the thread's own queue and wakes no other thread.
Task Yields(Executor executor, int64_t count) {
  int64_t done = 0;
  for (; done < count; ++done) co_await asio::defer(executor);
  co_return done;
}

Task YieldsAtDepth(Executor executor, int64_t depth, int64_t count) {
  if (depth <= 1) co_return co_await Yields(executor, count);
  co_return co_await YieldsAtDepth(executor, depth - 1, count);
}

template <typename Mode>
Task TasksAtDepth(Executor executor, int64_t depth, int64_t count) {
  co_return co_await SumOfTasks<typename Mode::Counter>(
      executor, 100,
      [=](int64_t) { return YieldsAtDepth(executor, depth, count); });
}

// One timer, armed and cancelled by hand: cancel_after without its shared
// state.
Task Timeouts(Executor executor, int64_t count) {
  Timer timer(executor);
  int64_t in_time = 0;
  for (int64_t i = 0; i < count; ++i) {
    timer.expires_after(std::chrono::seconds(10));
    timer.async_wait([](asio::error_code) {});
    co_await asio::defer(executor);
    if (timer.cancel() == 1) ++in_time;
  }
  co_return in_time;
}

template <typename Mode, auto kTask>
Task EachTask(Executor executor, int64_t tasks, int64_t count) {
  co_return co_await SumOfTasks<typename Mode::Counter>(
      executor, tasks, [=](int64_t) { return kTask(executor, count); });
}

Task NestedAwaits(Executor /*executor*/, int64_t size, int64_t count) {
  int64_t sum = 0;
  for (int64_t i = 0; i < size * count; ++i) sum += co_await Identity(1);
  co_return sum;
}

// An asynchronous operation always goes through the scheduler, so each use of
// a channel tries the immediate form first.
bool TryReceive(auto& channel, int64_t& value) {
  return channel.try_receive(
      [&](asio::error_code, int64_t received) { value = received; });
}

// Sending by dispatch resumes the waiting partner inline.
template <typename Channel>
Task Serve(Channel& out, Channel& in, int64_t trips) {
  int64_t ball = 0;
  for (int64_t i = 0; i < trips; ++i) {
    if (!out.try_send_via_dispatch(asio::error_code(), ball)) {
      co_await out.async_send(asio::error_code(), ball);
    }
    if (!TryReceive(in, ball)) ball = co_await in.async_receive();
  }
  co_return ball;
}

template <typename Channel>
Task Return(Channel& out, Channel& in, int64_t trips) {
  for (int64_t i = 0, ball = 0; i < trips; ++i) {
    if (!TryReceive(in, ball)) ball = co_await in.async_receive();
    if (!out.try_send_via_dispatch(asio::error_code(), ball + 1)) {
      co_await out.async_send(asio::error_code(), ball + 1);
    }
  }
  co_return 0;
}

template <typename Mode>
Task PingPong(Executor executor, int64_t size, int64_t count) {
  typename Mode::Channel ping(executor, 1);
  typename Mode::Channel pong(executor, 1);
  co_return co_await SumOfTasks<typename Mode::Counter>(
      executor, 2, [&](int64_t i) {
        return i == 0 ? Return(pong, ping, size * count)
                      : Serve(ping, pong, size * count);
      });
}

template <typename Channel>
Task Produce(Channel& channel, int64_t value, int64_t messages) {
  for (int64_t i = 0; i < messages; ++i) {
    if (!channel.try_send(asio::error_code(), value)) {
      co_await channel.async_send(asio::error_code(), value);
    }
  }
  co_return 0;
}

template <typename Channel>
Task Consume(Channel& channel, int64_t messages) {
  int64_t sum = 0;
  for (int64_t i = 0, value = 0; i < messages; ++i) {
    if (!TryReceive(channel, value)) value = co_await channel.async_receive();
    sum += value;
  }
  co_return sum;
}

template <typename Mode>
Task FanIn(Executor executor, int64_t producers, int64_t messages) {
  typename Mode::Channel channel(executor, 1024);
  co_return co_await SumOfTasks<typename Mode::Counter>(
      executor, producers + 1, [&](int64_t i) {
        return i == 0 ? Consume(channel, producers * messages)
                      : Produce(channel, i, messages);
      });
}

template <typename Mode>
Routine FindRoutine(std::string_view name) {
  const std::map<std::string_view, Routine> routines = {
      {"spawn", SpawnAndJoin<Mode>},
      {"yield", EachTask<Mode, Yields>},
      {"yield_at_depth", TasksAtDepth<Mode>},
      {"timeouts", EachTask<Mode, Timeouts>},
      {"nested_await", NestedAwaits},
      {"ping_pong", PingPong<Mode>},
      {"fan_in", FanIn<Mode>},
  };
  const auto found = routines.find(name);
  return found == routines.end() ? FindIoRoutine(name) : found->second;
}

std::optional<Answer> Run(const Request& request, int threads) {
  const Routine routine = threads == 1
                              ? FindRoutine<OneThread>(request.routine)
                              : FindRoutine<ManyThreads>(request.routine);
  if (routine == nullptr) return std::nullopt;
  asio::io_context context(/*concurrency_hint=*/threads);
  const Executor executor = context.get_executor();
  Answer answer;
  const auto timed = [&]() -> asio::awaitable<void, Executor> {
    const Stopwatch stopwatch;
    answer =
        stopwatch.Stop(co_await routine(executor, request.size, request.count));
  };
  asio::co_spawn(executor, timed(), Rethrow);
  std::vector<std::thread> others;
  for (int i = 1; i < threads; ++i) others.emplace_back([&] { context.run(); });
  context.run();
  for (std::thread& thread : others) thread.join();
  return answer;
}

}  // namespace
}  // namespace pollen::bench

int main(int argc, char** argv) {
  int threads = 1;
  if (argc > 1) std::istringstream(argv[1]) >> threads;
  if (argc > 2 || threads < 1) {
    std::cerr << "usage: asio_worker [THREADS]\n";
    return 1;
  }
  return pollen::bench::AnswerRequests([&](const auto& request) {
    return pollen::bench::Run(request, threads);
  });
}

#endif  // __has_include(<asio.hpp>)
