#include "pollen/executors/internal/group.h"

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/misuse.h"

namespace pollen::internal {

Group::Waiter::Waiter(Waiter&& other) noexcept {
  if (other.group_ != nullptr) MovedAfterPoll("A TaskGroup's Next or Join");
}

Group::Waiter::~Waiter() {
  if (group_ == nullptr) return;
  const MutexLock lock(group_->mutex_);
  if (is_linked()) Unlink();
}

Pending Group::Enrol(Context& cx, Waiter& waiter, List<Waiter>& line) {
  waiter.group_ = this;
  waiter.waker_ = cx.waker();
  if (!waiter.is_linked()) line.PushBack(waiter);
  return Pending();
}

// The join waker of one task. The list that it is in holds a reference too.
class Group::Member final : public CountedWakeable,
                            public ListNode,
                            public Pooled {
 public:
  Member(std::shared_ptr<Group> group, Task& task)
      : group_(std::move(group)), task_(task) {}

  void Wake() noexcept override { group_->OnFinished(*this); }
  Task& task() const { return task_; }

 private:
  const std::shared_ptr<Group> group_;
  Task& task_;
};

void Group::Start(Task& task) {
  task.Bind();  // Once it is listed, another thread may cancel it.
  auto* const member = new Member(shared_from_this(), task);
  Waker reference = Waker::Adopt(member);
  if (!keeps_results_) task.DiscardResult();
  task.PollFinished(reference);
  reference.Leak();
  {
    const MutexLock lock(mutex_);
    running_.PushBack(*member);
    ++size_;
    if (closing_) task.Cancel();  // A sibling spawned it in its last poll.
  }
  task.Start();
}

void Group::OnFinished(Member& member) {
  Task* unkept = nullptr;
  absl::InlinedVector<Waker, 2> wakers;
  const auto call_up = [&wakers](List<Waiter>& line) {
    while (Waiter* waiter = line.PopFront()) {
      wakers.push_back(std::move(waiter->waker_));
    }
  };
  {
    const MutexLock lock(mutex_);
    if (!member.is_linked()) return;  // Close has it.
    if (keeps_results_) {
      member.Unlink();
      finished_.PushBack(member);
    } else {
      unkept = Remove(member);
      ++finished_unkept_;
    }
    call_up(awaiting_next_);
    if (running_.empty()) call_up(awaiting_all_);
  }
  if (unkept != nullptr) unkept->Close();

  for (Waker& waker : wakers) std::move(waker).Wake();
}

Task* Group::Remove(Member& member) {
  Task* const task = &member.task();
  member.Unlink();
  member.Release();
  --size_;
  return task;
}

size_t Group::size() {
  const MutexLock lock(mutex_);
  return size_;
}

void Group::CancelAll() {
  const MutexLock lock(mutex_);
  for (Member* member = running_.front(); member != nullptr;
       member = running_.after(*member)) {
    member->task().Cancel();
  }
}

void Group::Close() {
  {
    const MutexLock lock(mutex_);
    closing_ = true;
  }
  CancelAll();
  while (Task* task = RemoveAny()) task->Drop();
}

Task* Group::RemoveAny() {
  const MutexLock lock(mutex_);
  Member* const member = running_.empty() ? finished_.front() : running_.back();
  return member == nullptr ? nullptr : Remove(*member);
}

Poll<bool> Group::PollNext(Context& cx, Waiter& waiter, Task*& task) {
  if (cx.ShouldYield()) return Pending();
  const MutexLock lock(mutex_);
  const bool any = !finished_.empty() || finished_unkept_ > 0;
  if (!any && !running_.empty()) return Enrol(cx, waiter, awaiting_next_);
  cx.Spend();
  if (any && keeps_results_) {
    task = Remove(*finished_.front());
  } else if (any) {
    --finished_unkept_;
  }
  return Ready(any);
}

Poll<std::vector<Task*>> Group::PollJoin(
    Context& cx, Waiter& waiter, absl::FunctionRef<bool(Task&)> goes_alone) {
  if (cx.ShouldYield()) return Pending();
  const MutexLock lock(mutex_);
  if (!running_.empty()) return Enrol(cx, waiter, awaiting_all_);
  cx.Spend();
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
