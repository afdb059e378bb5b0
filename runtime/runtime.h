// Runtime: one executor paired with one kind of reactor.
//
//   absl::StatusOr<Runtime> runtime =
//       Runtime::Create(WorkStealing{.threads = 4}, IoUring{});
//   absl::Status status = runtime->BlockOn(Main());
//
// To choose by name, see by_name.h. There is no global runtime; a process may
// have several, and their tasks may await each other.
//
// Threads: any thread may call Spawn or BlockOn, several at once.
// If dropped: it stops polling, destroys every task, waits for the kernel to
// let go of its buffers and joins its threads. That waits for polls that are
// running, so no task of its own may drop it. It gives blocking jobs five
// seconds to finish, then reports them and leaves them running. Handles,
// wakers, sockets and chunks may all outlive it.

#ifndef POLLEN_RUNTIME_RUNTIME_H_
#define POLLEN_RUNTIME_RUNTIME_H_

#include <atomic>
#include <concepts>
#include <memory>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/executors/executor.h"
#include "pollen/executors/internal/new_task.h"
#include "pollen/executors/join_handle.h"
#include "pollen/executors/runtime_handle.h"
#include "pollen/future/blocking_wait.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/owned.h"
#include "pollen/reactors/reactor.h"

namespace pollen {

// A description of an executor, such as WorkStealing.
template <typename T>
concept ExecutorChoice = requires(const T& choice, const ReactorFactory& make) {
  { choice.kName } -> std::convertible_to<std::string_view>;
  {
    choice.Create(make)
  } -> std::same_as<absl::StatusOr<std::unique_ptr<Executor>>>;
};

// A description of a reactor, such as Epoll.
template <typename T>
concept ReactorChoice = requires(const T& choice, Sharing sharing) {
  { choice.kName } -> std::convertible_to<std::string_view>;
  {
    choice.Create(sharing)
  } -> std::same_as<absl::StatusOr<std::unique_ptr<Reactor>>>;
};

// `runtime.Spawn(...)` takes both forms of pollen::Spawn, from any thread.
class Runtime : public internal::SpawnMethods<Runtime> {
 public:
  template <ExecutorChoice E, ReactorChoice R>
  static absl::StatusOr<Runtime> Create(const E& executor, const R& reactor) {
    return Create(executor,
                  [&](Sharing sharing) { return reactor.Create(sharing); });
  }

  template <ExecutorChoice E>
  static absl::StatusOr<Runtime> Create(const E& executor,
                                        const ReactorFactory& make_reactor) {
    return Assemble(
        executor.kName,
        [&](const ReactorFactory& make) { return executor.Create(make); },
        make_reactor);
  }

  Runtime(Runtime&&) = default;
  Runtime& operator=(Runtime&& other) noexcept;
  ~Runtime() { End(); }

  // Runs `future` as a task, and returns its result or throws its exception.
  // Temporaries outlast the call, so the future may borrow anything. Not for
  // use inside a task.
  template <internal::FutureArgument F>
  OutputOf<F> BlockOn(
      F&& future, std::source_location site = std::source_location::current()) {
    internal::CheckMayBlock("Runtime::BlockOn");
    auto* const root = new internal::TaskFor<internal::Owned<F>>(
        internal::Own(std::forward<F>(future)), &executor(), site);
    Run(*root);
    return JoinHandle<OutputOf<F>>(root).BlockingGet();
  }

  // The same for a function that returns a future, such as a coroutine lambda.
  template <internal::MakesFuture Fn>
  auto BlockOn(Fn fn,
               std::source_location site = std::source_location::current()) {
    return BlockOn(internal::Call(std::move(fn)), site);
  }

  // Lets tasks and blocking jobs finish by themselves for up to `grace`, and
  // then ends the runtime as dropping it would, but without waiting for a job.
  // Only running polls and destructors hold it longer. If anything was left it
  // gives kDeadlineExceeded, which says where each was spawned.
  //
  // Afterwards Spawn is refused, as with a RuntimeHandle, and BlockOn stops the
  // program. Not for use inside a task, or beside a BlockOn.
  absl::Status Shutdown(absl::Duration grace);

  RuntimeHandle handle() const;

  // How many threads SpawnBlocking may use at once: at least one.
  absl::Status SetBlockingThreads(int limit);

  const std::string& executor_name() const { return executor_name_; }
  // For "auto", what it chose.
  const std::string& reactor_name() const { return reactor_name_; }

 private:
  friend class internal::SpawnMethods<Runtime>;

  Runtime() = default;

  static absl::StatusOr<Runtime> Assemble(
      std::string_view executor_name,
      absl::FunctionRef<
          absl::StatusOr<std::unique_ptr<Executor>>(const ReactorFactory&)>
          make_executor,
      const ReactorFactory& make_reactor);

  Executor& executor();
  void Run(Task& root);
  void CheckMayEnd();
  void End();

  template <typename... Args>
  auto Launch(std::source_location site, Args&&... args) const {
    return handle().Launch(site, std::forward<Args>(args)...);
  }

  std::string executor_name_;
  std::string reactor_name_;
  // Threads in BlockOn.
  std::unique_ptr<std::atomic<int>> blocked_ =
      std::make_unique<std::atomic<int>>(0);
  std::shared_ptr<internal::Entrance> entrance_;  // Null once moved from.
  std::unique_ptr<Executor> executor_;            // And after Shutdown.
};

}  // namespace pollen

#endif  // POLLEN_RUNTIME_RUNTIME_H_
