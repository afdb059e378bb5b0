#include "pollen/executors/internal/group.h"

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/misuse.h"

namespace pollen::internal {

// The join waker of one task. The list that it is in holds a reference too.
class Group::Member final : public CountedWakeable,
                            public ListNode,
                            public Pooled {
 public:
  Member(std::shared_ptr<Group> group, Task& task)
      : group_(std::move(group)), task_(task) {}

  void Wake() noexcept override { group_->OnFinished(*this); }
  Task& task() const { return task_; }

  bool queued = false;  // Guarded by the group's mutex.

 private:
  const std::shared_ptr<Group> group_;
  Task& task_;
};

Group::Group(bool keeps_results, size_t limit)
    : keeps_results_(keeps_results), limit_(limit) {
  if (limit == 0) {
    Misuse(
        "a TaskGroup was given a limit of zero, so no task could start. Pass "
        "at least one.");
  }
}

void Group::Start(Task& task) {
  task.Bind();  // Once it is listed, another thread may cancel it.
  auto* const member = new Member(shared_from_this(), task);
  Waker reference = Waker::Adopt(member);
  if (!keeps_results_) task.DiscardResult();
  task.PollFinished(reference);
  reference.Leak();
  {
    const Section held(mutex_);
    ++size_;
    if (running_count_ >= limit_ && !closing_) {
      member->queued = true;
      queued_.PushBack(*member);
      return task.StartIdle();
    }
    running_.PushBack(*member);
    ++running_count_;
    if (closing_) task.Cancel();  // A sibling spawned it in its last poll.
  }
  task.ScheduleFirst();
}

void Group::OnFinished(Member& member) {
  WakeList wakes;  // Last, so that whoever wakes finds the task freed.
  Task* unkept = nullptr;
  {
    const Section held(mutex_);
    if (!member.is_linked()) return;  // Close has it.
    if (!member.queued) --running_count_;
    if (keeps_results_) {
      member.Unlink();
      finished_.PushBack(member);
    } else {
      unkept = Remove(member);
      ++finished_unkept_;
    }
    if (running_count_ < limit_ && !queued_.empty()) {
      Member& next = *queued_.PopFront();
      next.queued = false;
      running_.PushBack(next);
      ++running_count_;
      next.task().Retain();
      wakes.Add(Waker::Adopt(&next.task()));
    }
    awaiting_any_.CallAll(held, wakes);
    if (!has_unfinished()) awaiting_all_.CallAll(held, wakes);
  }
  if (unkept != nullptr) unkept->Close();
}

Task* Group::Remove(Member& member) {
  Task* const task = &member.task();
  member.Unlink();
  member.Release();
  --size_;
  return task;
}

size_t Group::size() {
  const Section held(mutex_);
  return size_;
}

void Group::CancelAll() {
  const Section held(mutex_);
  for (const List<Member>* list : {&queued_, &running_}) {
    for (Member* member = list->front(); member != nullptr;
         member = list->after(*member)) {
      member->task().Cancel();
    }
  }
}

void Group::Close() {
  {
    const Section held(mutex_);
    closing_ = true;
  }
  CancelAll();
  while (Task* task = RemoveAny()) task->Drop();
}

Task* Group::RemoveAny() {
  const Section held(mutex_);
  Member* member = queued_.back();
  if (member == nullptr) member = running_.back();
  if (member == nullptr) member = finished_.front();
  return member == nullptr ? nullptr : Remove(*member);
}

Poll<void> Group::PollRoom(Context& cx, Waiter& waiter) {
  Section held(mutex_);
  return awaiting_any_.PollCondition(held, cx, waiter, running_count_ < limit_);
}

bool Group::TryNext(Task*& task) {
  const Section held(mutex_);
  return TakeFinished(task);
}

bool Group::TakeFinished(Task*& task) {
  if (!has_finished()) return false;
  if (keeps_results_) {
    task = Remove(*finished_.front());
  } else {
    --finished_unkept_;
  }
  return true;
}

Poll<bool> Group::PollNext(Context& cx, Waiter& waiter, Task*& task) {
  Section held(mutex_);

  if (awaiting_any_
          .PollCondition(held, cx, waiter, has_finished() || !has_unfinished())
          .is_pending()) {
    return Pending();
  }
  return Ready(TakeFinished(task));
}

Poll<std::vector<Task*>> Group::PollJoin(
    Context& cx, Waiter& waiter, absl::FunctionRef<bool(Task&)> goes_alone) {
  Section held(mutex_);
  if (awaiting_all_.PollCondition(held, cx, waiter, !has_unfinished())
          .is_pending()) {
    return Pending();
  }
  for (Member* member = finished_.front(); member != nullptr;
       member = finished_.after(*member)) {
    if (goes_alone(member->task())) return Ready(std::vector{Remove(*member)});
  }
  finished_unkept_ = 0;
  std::vector<Task*> tasks;
  tasks.reserve(size_);
  while (Member* member = finished_.front()) tasks.push_back(Remove(*member));
  return Ready(std::move(tasks));
}

}  // namespace pollen::internal
