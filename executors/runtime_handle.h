// RuntimeHandle: lets any thread spawn tasks on a runtime that it does not own.
//
//   RuntimeHandle handle = runtime.handle();  // Or RuntimeHandle::Current().
//   std::thread([handle] { handle.Spawn(Refresh()).Detach(); }).detach();
//
// `handle.Spawn(...)` takes both forms of pollen::Spawn.
//
// Threads: any thread may copy, use or destroy one at any moment.
// Lifetime: it does not keep the runtime alive, and may outlive it. A task that
// is spawned once the runtime has begun to end is destroyed at once, unpolled,
// and its handle's Result() is kCancelled.

#ifndef POLLEN_EXECUTORS_RUNTIME_HANDLE_H_
#define POLLEN_EXECUTORS_RUNTIME_HANDLE_H_

#include <concepts>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

#include "pollen/executors/internal/bindings.h"
#include "pollen/executors/internal/entrance.h"
#include "pollen/executors/internal/new_task.h"
#include "pollen/executors/internal/typed_task.h"
#include "pollen/executors/join_handle.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/value.h"

namespace pollen {

namespace internal {
struct AmbientJob;
}  // namespace internal

class RuntimeHandle : public internal::SpawnMethods<RuntimeHandle> {
 public:
  // The runtime of the calling task or blocking job. Elsewhere, Current stops
  // the program.
  static RuntimeHandle Current();
  [[gnu::noinline]] static std::optional<RuntimeHandle> TryCurrent();

  // There is no move, so that no handle is ever empty.
  RuntimeHandle(const RuntimeHandle&) = default;
  RuntimeHandle& operator=(const RuntimeHandle&) = default;

  // As pollen::SpawnBlocking.
  template <std::invocable Fn>
  auto SpawnBlocking(Fn fn, std::source_location site =
                                std::source_location::current()) const {
    return LaunchJob(std::move(fn), nullptr, site);
  }

  friend bool operator==(const RuntimeHandle& a, const RuntimeHandle& b) {
    return a.entrance_ == b.entrance_;
  }

 private:
  friend class Runtime;
  friend struct internal::AmbientJob;
  friend class internal::SpawnMethods<RuntimeHandle>;

  explicit RuntimeHandle(std::shared_ptr<internal::Entrance> entrance)
      : entrance_(std::move(entrance)) {}

  template <typename T>
  static JoinHandle<T> Admit(
      const std::shared_ptr<internal::Entrance>& entrance,
      internal::TaskWithResult<T>* task) {
    entrance->Admit(*task);
    return JoinHandle<T>(task);
  }

  template <typename... Args>
  auto Launch(std::source_location site, Args&&... args) const {
    // A copy, since the task may destroy the handle that spawned it.
    return Admit(std::shared_ptr(entrance_),
                 internal::NewTask(entrance_->executor(), site,
                                   std::forward<Args>(args)...));
  }

  template <typename Fn>
  struct Job;

  // Makes `runtime` the calling thread's current one while it lives.
  struct JobScope {
    [[gnu::noinline]] explicit JobScope(const RuntimeHandle& runtime);
    [[gnu::noinline]] ~JobScope();
  };

  template <typename Fn>
  auto LaunchJob(Fn fn, internal::Bindings bindings,
                 std::source_location site) const {
    auto* const job =
        new internal::TaskFor<Job<Fn>>({*this, std::move(fn)}, nullptr, site);
    RuntimeHandle(*this).Submit(*job, std::move(bindings));
    return JoinHandle<OutputOf<Job<Fn>>>(job);
  }
  void Submit(Task& job, internal::Bindings bindings) const;

  std::shared_ptr<internal::Entrance> entrance_;
};

template <typename Fn>
struct RuntimeHandle::Job {
  using Output = std::decay_t<std::invoke_result_t<Fn>>;
  static_assert(!Future<Output>,
                "SpawnBlocking runs a plain function, and would not run the "
                "future that this one returns: use Spawn");

  Poll<Output> poll(Context& /*cx*/) {
    const JobScope scope(runtime);
    return internal::ReadyFrom<Output>(std::move(fn));
  }

  RuntimeHandle runtime;
  Fn fn;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_RUNTIME_HANDLE_H_
