// TaskGroup<T>: owns any number of tasks, and gives their results in the order
// in which they finish.
//
//   TaskGroup<int> group;
//   for (int id : ids) group.Spawn(Fetch(id));  // Either form of Spawn.
//   while (std::optional<int> n = co_await group.Next()) total += *n;
//
// TaskGroup<void> keeps no results: it takes tasks of any type, frees each as
// it finishes, and reports its error, if any (see task_error.h).
//
// With a limit, at most so many run at once, and the rest start in order as
// those finish. Spawn still never waits; to hold back the spawner instead of
// queueing without bound, `co_await group.WaitForRoom()` first.
//
// If dropped: it cancels all its tasks, then waits as a JoinHandle does. So
// they may borrow whatever was declared before the group. Threads: any task may
// call any method, so children can spawn into it. Lifetime: it must outlive the
// futures of its methods.

#ifndef POLLEN_EXECUTORS_TASK_GROUP_H_
#define POLLEN_EXECUTORS_TASK_GROUP_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>
#include <vector>

#include "pollen/executors/internal/group.h"
#include "pollen/executors/internal/new_task.h"
#include "pollen/executors/internal/typed_task.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/value.h"
#include "pollen/future/sync/internal/wait_future.h"

namespace pollen {

template <typename T = void>
class TaskGroup : public internal::SpawnMethods<TaskGroup<T>> {
 public:
  TaskGroup() : TaskGroup(SIZE_MAX) {}
  explicit TaskGroup(size_t limit)
      : group_(std::make_shared<internal::Group>(kKeepsResults, limit)) {}
  // Not movable, since its tasks may point to it.
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup() { group_->Close(); }

  // A future of the next result, or of nullopt if the group is empty. It throws
  // a task's exception, and passes over cancelled tasks. For void it gives true
  // once for each task that has ended, then false.
  // If dropped: nothing is lost.
  Future auto Next() {
    return internal::Waiting<NextResult>(
        [this](Context& cx, Waiter& waiter) { return PollNext(cx, waiter); });
  }

  // The same without waiting: also empty, or false, if none has finished yet.
  auto TryNext() {
    for (Task* task = nullptr; group_->TryNext(task);) {
      if (NextResult result = ResultOf(task)) return result;
    }
    return NextResult();
  }

  // A future that waits for every task, and gives a std::vector of the results
  // that Next has not. If a task threw, it throws that instead, and the other
  // results stay in the group.
  // If dropped: nothing is lost.
  Future auto Join() {
    return internal::Waiting<JoinResult>(
        [this](Context& cx, Waiter& waiter) { return PollJoin(cx, waiter); });
  }

  // A future that is ready once a task could start at once. It reserves
  // nothing, so with several spawners a task may still have to queue. The
  // group's own tasks must not await it: they hold the room that they wait for.
  Future auto WaitForRoom() {
    return internal::Waiting<void>([this](Context& cx, Waiter& waiter) {
      return group_->PollRoom(cx, waiter);
    });
  }

  // Cancels the tasks that it has now. Never waits.
  void CancelAll() { group_->CancelAll(); }

  // Tasks that have not finished, plus results that have not been taken.
  size_t size() const { return group_->size(); }
  bool empty() const { return size() == 0; }

 private:
  friend class internal::SpawnMethods<TaskGroup>;

  static constexpr bool kKeepsResults = !std::is_void_v<T>;
  using Value = internal::Storable<T>;
  using NextResult =
      std::conditional_t<kKeepsResults, std::optional<Value>, bool>;
  using JoinResult =
      std::conditional_t<kKeepsResults, std::vector<Value>, void>;
  using Waiter = internal::Waiter;
  using Member = internal::TaskWithResult<T>;

  template <typename... Args>
  void Launch(std::source_location site, Args&&... args) const {
    auto* const task =
        internal::NewTask(nullptr, site, std::forward<Args>(args)...);
    static_assert(
        !kKeepsResults || std::is_convertible_v<decltype(task), Member*>,
        "a task in a TaskGroup<T> must give exactly T");
    group_->Start(*task);
  }

  // Ends the handle of a finished task. Empty if that was cancelled.
  static NextResult ResultOf([[maybe_unused]] Task* task) {
    if constexpr (kKeepsResults) {
      auto& member = static_cast<Member&>(*task);
      if (!member.was_cancelled()) {
        return NextResult(std::in_place, member.TakeAndClose());
      }
      member.Close();
      return std::nullopt;
    } else {
      return true;
    }
  }

  Poll<NextResult> PollNext(Context& cx, Waiter& waiter) {
    for (Task* task = nullptr; !cx.ShouldYield(); cx.Spend()) {
      const Poll<bool> any = group_->PollNext(cx, waiter, task);
      if (any.is_pending()) break;
      NextResult result = *any ? ResultOf(task) : NextResult();
      if (result || !*any) return Ready(std::move(result));
    }
    return Pending();
  }

  Poll<JoinResult> PollJoin(Context& cx, Waiter& waiter) {
    const Poll<std::vector<Task*>> tasks = group_->PollJoin(
        cx, waiter,
        [](Task& task) { return static_cast<Member&>(task).threw(); });
    if constexpr (kKeepsResults) {
      if (tasks.is_pending()) return Pending();
      std::vector<T> results;
      results.reserve(tasks->size());
      for (Task* task : *tasks) {
        if (NextResult result = ResultOf(task)) {
          results.push_back(*std::move(result));
        }
      }
      return Ready(std::move(results));
    } else {
      return tasks.is_ready() ? Ready() : Pending();
    }
  }

  const std::shared_ptr<internal::Group> group_;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_TASK_GROUP_H_
