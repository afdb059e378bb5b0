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

#include <memory>
#include <optional>
#include <source_location>
#include <utility>

#include "pollen/executors/internal/entrance.h"
#include "pollen/executors/internal/new_task.h"
#include "pollen/executors/join_handle.h"

namespace pollen {

class RuntimeHandle : public internal::SpawnMethods<RuntimeHandle> {
 public:
  // The runtime of the calling task. Elsewhere, Current stops the program.
  static RuntimeHandle Current();
  [[gnu::noinline]] static std::optional<RuntimeHandle> TryCurrent();

  // There is no move, so that no handle is ever empty.
  RuntimeHandle(const RuntimeHandle&) = default;
  RuntimeHandle& operator=(const RuntimeHandle&) = default;

  friend bool operator==(const RuntimeHandle& a, const RuntimeHandle& b) {
    return a.entrance_ == b.entrance_;
  }

 private:
  friend class Runtime;
  friend class internal::SpawnMethods<RuntimeHandle>;

  explicit RuntimeHandle(std::shared_ptr<internal::Entrance> entrance)
      : entrance_(std::move(entrance)) {}

  // By value: the task may destroy the handle that spawned it.
  template <typename T>
  static JoinHandle<T> Admit(std::shared_ptr<internal::Entrance> entrance,
                             internal::TaskWithResult<T>* task) {
    std::exchange(entrance, nullptr)->Admit(*task);
    return JoinHandle<T>(task);
  }

  template <typename... Args>
  auto Launch(std::source_location site, Args&&... args) const {
    return Admit(entrance_, internal::NewTask(entrance_->executor(), site,
                                              std::forward<Args>(args)...));
  }

  std::shared_ptr<internal::Entrance> entrance_;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_RUNTIME_HANDLE_H_
