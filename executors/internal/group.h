// The part of a TaskGroup that does not depend on its result type. It holds the
// handles of its tasks. Thread-safe.

#ifndef POLLEN_EXECUTORS_INTERNAL_GROUP_H_
#define POLLEN_EXECUTORS_INTERNAL_GROUP_H_

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "pollen/executors/task.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/internal/mutex.h"

namespace pollen::internal {

// Shared with its members, whose wakers can be called just after Close.
class Group : public std::enable_shared_from_this<Group> {
 public:
  // The place in line of a Next or Join, which leaves it when dropped.
  class Waiter : public ListNode {
   public:
    Waiter() = default;
    Waiter(Waiter&& other) noexcept;
    ~Waiter();

   private:
    friend class Group;
    Group* group_ = nullptr;  // Set once it has waited.
    Waker waker_;
  };

  explicit Group(bool keeps_results) : keeps_results_(keeps_results) {}

  // Takes the handle of a new task, and starts it.
  void Start(Task& task);

  size_t size();
  void CancelAll();

  // Cancels every task, then drops every handle.
  void Close();

  // Ready(false) if no task is left. Otherwise one has finished; if results are
  // kept, the caller now holds its handle, in `task`.
  Poll<bool> PollNext(Context& cx, Waiter& waiter, Task*& task);

  // Ready once none is running, with the handles of those that finished: all of
  // them, or only the first that `goes_alone`.
  Poll<std::vector<Task*>> PollJoin(Context& cx, Waiter& waiter,
                                    absl::FunctionRef<bool(Task&)> goes_alone);

 private:
  class Member;

  Pending Enrol(Context& cx, Waiter& waiter, List<Waiter>& line)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OnFinished(Member& member);
  Task* Remove(Member& member) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Task* RemoveAny();

  const bool keeps_results_;

  Mutex mutex_;
  List<Member> running_ ABSL_GUARDED_BY(mutex_);
  List<Member> finished_ ABSL_GUARDED_BY(mutex_);
  size_t size_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t finished_unkept_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  List<Waiter> awaiting_next_ ABSL_GUARDED_BY(mutex_);
  List<Waiter> awaiting_all_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_INTERNAL_GROUP_H_
