// The part of a TaskGroup that does not depend on its result type. It holds the
// handles of its tasks. Thread-safe.

#ifndef POLLEN_EXECUTORS_INTERNAL_GROUP_H_
#define POLLEN_EXECUTORS_INTERNAL_GROUP_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "pollen/executors/task.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/sync/internal/brief_mutex.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen::internal {

// Shared with its members, whose wakers can be called just after Close.
class Group : public std::enable_shared_from_this<Group> {
 public:
  Group(bool keeps_results, size_t limit);

  // Takes the handle of a new task, and starts it when there is room.
  void Start(Task& task);

  size_t size();
  void CancelAll();

  // Cancels every task, then drops every handle.
  void Close();

  Poll<void> PollRoom(Context& cx, Waiter& waiter);

  // Ready(false) if no task is left. Otherwise one has finished; if results are
  // kept, the caller now holds its handle, in `task`.
  Poll<bool> PollNext(Context& cx, Waiter& waiter, Task*& task);
  bool TryNext(Task*& task);

  // Ready once none is running, with the handles of those that finished: all of
  // them, or only the first that `goes_alone`.
  Poll<std::vector<Task*>> PollJoin(Context& cx, Waiter& waiter,
                                    absl::FunctionRef<bool(Task&)> goes_alone);

 private:
  class Member;

  void OnFinished(Member& member);
  Task* RemoveAny();

  // These need the mutex.
  Task* Remove(Member& member);
  bool TakeFinished(Task*& task);
  bool has_finished() const {
    return !finished_.empty() || finished_unkept_ > 0;
  }
  bool has_unfinished() const { return !running_.empty() || !queued_.empty(); }

  const bool keeps_results_;
  const size_t limit_;

  BriefMutex mutex_;  // Guards all below.
  bool closing_ = false;
  List<Member> queued_;  // Over the limit, and not yet polled.
  List<Member> running_;
  List<Member> finished_;
  size_t size_ = 0;
  size_t running_count_ = 0;
  size_t finished_unkept_ = 0;
  WaitQueue awaiting_any_{mutex_};
  WaitQueue awaiting_all_{mutex_};
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_INTERNAL_GROUP_H_
