// The task state word under the C++ memory model. ModelTask obeys the word as
// Task does, over data whose races are detected. Rules are task_state.h's.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "gtest/gtest.h"
#include "pollen/executors/internal/task_state.h"
#include "pollen/tools/model/check.h"
#include "pollen/tools/model/simulation.h"

namespace pollen::internal {
namespace {

using model::Plain;
using model::Require;
using State = BasicTaskState<model::Atomic>;

// Its future is ready in the first poll that begins after Wake. Whoever
// schedules it also runs it, so the future moves from thread to thread with
// nothing but the word to publish it.
class ModelTask {
 public:
  // The waker's reference exists from the start.
  ModelTask() { state().Retain(); }

  void DiscardResult() { state().SetDiscardsResult(); }
  void YieldOnce() { yields_ = true; }
  void StartIdle() {
    Require(!state().LeaveQueue(), "a fresh task is not retired");
    queued_ = false;
  }

  void Run() {
    while (RunOnce()) Enqueue();
  }

  // The waker's two ways to end.
  void WakeThenRelease() {
    message_.Write(1);
    Woke(state().Wake());
    Release();
  }
  void WakeAndRelease() {
    message_.Write(1);
    Woke(state().WakeAndRelease());
  }

  // The handle's operations.
  void Cancel() {
    const State::AfterWake duty = state().Cancel();
    cancelled_ = true;
    Obey(duty);
  }
  bool PollFinished() {
    if (state().is_done() || !state().TryTakeJoinSlot()) return true;
    joiner_.Write(1);  // Rule 3.
    if (state().TryPublishJoinWaker()) return false;
    joiner_.Write(0);
    return true;
  }
  void Join() {
    while (!PollFinished()) joiner_bell_.Wait();
    Close();
  }
  void Drop() {
    if (state().is_done()) return Close();
    const State::AfterClaim duty = state().Claim();
    cancelled_ = true;
    if (duty == State::AfterClaim::kWait) return Join();
    if (duty == State::AfterClaim::kDestroy) {
      DestroyFuture();
      Conclude(state().Finish(/*unlisted=*/false));
    }
    Close();
  }
  void Detach() {
    if (!state().TryDetach()) Close();
  }

  void RequireCleanEnd() const {
    Require(future_.Read() == kDestroyed, "no wake is lost");
    Require(result_.Read() == 0, "the result is dropped");
    Require(listed_.Read() == 0 && !queued_, "the task is in no list or queue");
    Require(memory_.Read() == kDestroyed, "the task is freed");
  }

 private:
  static constexpr int kDestroyed = -1;

  // Every use of the word must happen before the free.
  State& state() {
    Require(memory_.Read() != kDestroyed, "no use after free");
    return state_;
  }

  void Free() {
    Require(memory_.Read() != kDestroyed, "one free");
    memory_.Write(kDestroyed);
    joiner_.Write(0);
  }

  void Release() {
    if (state().Release()) Free();
  }

  void Close() {
    Require(future_.Read() == kDestroyed, "the future ends before its handle");
    result_.Write(0);  // Rule 4.
    Release();
  }

  void Enqueue() {
    Require(!std::exchange(queued_, true), "one queue at a time");  // Rule 2.
  }

  void Woke(State::AfterWake duty) {
    woken_ = true;
    Obey(duty);
  }

  void Obey(State::AfterWake duty) {
    if (duty == State::AfterWake::kFree) Free();
    if (duty != State::AfterWake::kSchedule) return;
    Enqueue();
    Run();
  }

  // Returns whether to queue it again.
  bool RunOnce() {
    const State::AfterDequeue duty = state().Dequeue();
    queued_ = false;
    if (duty == State::AfterDequeue::kSkip) {
      Skip();
      return false;
    }
    if (duty == State::AfterDequeue::kDestroy) {
      DestroyFuture();
    } else if (!PollFuture()) {
      const bool woke_itself = std::exchange(yields_, false);
      Require(woke_itself || !state().is_unreachable(), "a waker is counted");
      listed_.Write(1);
      const State::AfterPending next = state().EndPoll(woke_itself);
      if (next != State::AfterPending::kDestroy) {
        return next == State::AfterPending::kSchedule;
      }
      DestroyFuture();
    } else if (state().discards_result()) {
      result_.Write(0);
    }
    listed_.Write(0);
    const State::AfterFinish duties = state().Finish(/*unlisted=*/true);
    if (duties.wake_joiner || duties.retire) Conclude(duties);
    return false;
  }

  void Skip() {
    if (listed_.Read() == 0 && !state().is_done()) listed_.Write(1);
    if (state().LeaveQueue()) Retire();
  }

  bool PollFuture() {
    Require(!cancelled_, "no poll begins after a cancel");
    Require(future_.Read() != kDestroyed, "no poll after the end");
    future_.Write(1);  // Rule 1.
    if (!woken_) return false;
    result_.Write(message_.Read());
    DestroyFuture();
    return true;
  }

  void DestroyFuture() {
    Require(future_.Read() != kDestroyed, "the future is destroyed once");
    future_.Write(kDestroyed);  // Rule 1.
  }

  void Conclude(State::AfterFinish duties) {
    if (duties.drop_result) result_.Write(0);  // Rule 4.
    if (duties.wake_joiner) {
      Require(joiner_.Read() == 1, "the join waker is published");  // Rule 3.
      joiner_.Write(0);
      joiner_bell_.Ring();
    }
    if (duties.retire) Retire();
  }

  void Retire() {  // Rule 5.
    listed_.Write(0);
    Release();
  }

  Plain memory_;
  Plain future_;
  Plain result_;
  Plain joiner_;
  Plain listed_;
  Plain message_;  // From the waker to the future.
  model::Bell joiner_bell_;
  State state_;

  bool queued_ = true;
  bool yields_ = false;
  bool woken_ = false;
  bool cancelled_ = false;
};

// A worker, a waker and a handle.
class TaskModel : public model::Model {
 public:
  using Script = void (*)(ModelTask&);

  explicit TaskModel(Script handle) : handle_(handle) {
    if (start_ == Start::kIdle) task_.StartIdle();
    if (start_ == Start::kYieldingAndDiscarding) {
      task_.YieldOnce();
      task_.DiscardResult();
    }
  }

  void RunThread(int index) override {
    if (index == 0) {
      if (start_ != Start::kIdle) task_.Run();
    } else if (index == 1) {
      model::Choose(2) == 0 ? task_.WakeThenRelease() : task_.WakeAndRelease();
    } else {
      handle_(task_);
    }
  }

  void Finish() override { task_.RequireCleanEnd(); }

 private:
  enum class Start : uint8_t { kQueued, kIdle, kYieldingAndDiscarding };

  const Script handle_;
  const Start start_ = static_cast<Start>(model::Choose(3));
  ModelTask task_;
};

model::Scenario WithHandle(std::string name, TaskModel::Script handle) {
  return {.name = std::move(name),
          .make = [handle] { return std::make_unique<TaskModel>(handle); },
          .preemptions = 1};
}

void JoinWithSecondWaker(ModelTask& task) {
  task.PollFinished();
  task.Join();
}

void CancelAndJoin(ModelTask& task) {
  task.Cancel();
  task.Join();
}

void PollAndDrop(ModelTask& task) {
  task.PollFinished();
  task.Drop();
}

void PollAndDetach(ModelTask& task) {
  task.PollFinished();
  task.Detach();
}

TEST(TaskStateModel, KeepsItsRulesAndNeedsEveryOrder) {
  const model::Plan plan = {
      .scenarios = {WithHandle("join", JoinWithSecondWaker),
                    WithHandle("cancel", CancelAndJoin),
                    WithHandle("drop", [](ModelTask& task) { task.Drop(); }),
                    WithHandle("poll and drop", PollAndDrop),
                    WithHandle("detach",
                               [](ModelTask& task) { task.Detach(); }),
                    WithHandle("poll and detach", PollAndDetach)},
      .headers = {"/task_state.h"},
  };
  EXPECT_EQ(model::Check(plan), "");
}

}  // namespace
}  // namespace pollen::internal
