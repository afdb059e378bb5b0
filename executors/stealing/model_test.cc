// How workers share tasks, park and wake, under the C++ memory model.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "gtest/gtest.h"
#include "pollen/executors/inbox.h"
#include "pollen/executors/stealing/crew.h"
#include "pollen/executors/stealing/deque.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/reactors/internal/park_state.h"
#include "pollen/tools/model/check.h"
#include "pollen/tools/model/simulation.h"

namespace pollen::internal {
namespace {

using model::Atomic;
using model::Choose;
using model::Plain;
using model::Require;

template <typename M, typename... Args>
auto Make(Args... args) {
  return [args...] { return std::make_unique<M>(args...); };
}

// The owner follows a script, where + pushes and - pops, and the others steal.
class DequeModel : public model::Model {
 public:
  DequeModel(const char* script, int steals)
      : script_(script), steals_(steals) {}

  void RunThread(int index) override {
    if (index == 0) {
      for (const char* step = script_; *step != '\0'; ++step) {
        *step == '+' ? Push() : Pop();
      }
    } else {
      for (int i = 0; i < steals_; ++i) Steal();
    }
  }

  void Finish() override {
    while (Item* item = deque_.PopNewest()) Take(*item);
    for (size_t i = 0; i < pushed_; ++i) {
      Require(items_[i].payload.Read() == kTaken, "no item is lost");
    }
  }

 private:
  static constexpr size_t kCapacity = 2;
  static constexpr int kPushed = 1;
  static constexpr int kTaken = 2;

  struct Item {
    Plain payload;
    const Plain* before_theft = nullptr;  // Its thief wrote this beforehand.
  };

  static void Take(Item& item) {
    Require(item.payload.Read() == kPushed, "an item is taken once");
    item.payload.Write(kTaken);
  }

  void Push() {
    Item& item = items_.at(pushed_);
    item.payload.Write(kPushed);
    if (!deque_.Push(item)) return;
    // Relacy never lets a load see a later store, as Arm can. So ask outright
    // that a thief's load of a slot happens before the push that reuses it.
    if (!has_popped_ && pushed_ >= kCapacity) {
      const Plain* const before = items_[pushed_ - kCapacity].before_theft;
      Require(before != nullptr, "a full deque refuses a push");
      before->Read();
    }
    ++pushed_;
  }

  void Pop() {
    has_popped_ = true;
    if (Item* item = deque_.PopNewest()) Take(*item);
  }

  void Steal() {
    Plain& attempt = attempts_.at(attempted_++);
    attempt.Write(1);
    if (Item* item = deque_.TakeOldest()) {
      item->before_theft = &attempt;
      Take(*item);
    }
  }

  const char* const script_;
  const int steals_;
  Deque<Item, kCapacity, Atomic> deque_;
  std::array<Item, 4> items_;
  size_t pushed_ = 0;
  bool has_popped_ = false;  // Until then, items and slots are in step.
  std::array<Plain, 4> attempts_;
  size_t attempted_ = 0;
};

TEST(DequeModel, GivesEachItemOnce) {
  const model::Plan plan = {
      .scenarios = {{.name = "last item", .make = Make<DequeModel>("+-+-", 1)},
                    {.name = "two items", .make = Make<DequeModel>("++--", 1)},
                    {.name = "wrap-around",
                     .make = Make<DequeModel>("++++-", 1)},
                    {.name = "one thief",
                     .make = Make<DequeModel>("++-++--", 3),
                     .threads = 2}},
      .headers = {"/deque.h"},
      .uncaught =
          {
              // Enough: the claim that it reads is seq_cst, and so is the next
              // load.
              "TakeOldest load to acquire",
              // Wrong on Arm, which could load end_ first. Relacy gives a
              // seq_cst load the latest seq_cst store even then.
              "TakeOldest load to relaxed",
              // Enough: the deque is empty by then, so a thief that reads this
              // store loses its claim.
              "PopNewest store 2 to relaxed",
          },
  };
  EXPECT_EQ(model::Check(plan), "");
}

// Driver's Park and Notify, with a bell for a reactor.
class Parker {
 public:
  void Park(bool times_out = false) {
    if (state_.TryFallAsleep() && !times_out) bell_.Wait();
    state_.WakeUp();
  }
  void SpinAndPark() { state_.is_notified() ? state_.WakeUp() : Park(); }
  void Notify() {
    if (state_.Notify()) bell_.Ring();
  }

 private:
  BasicParkState<Atomic> state_;
  model::Bell bell_;
};

// The owner parks until it has heard from two notifiers.
class ParkModel : public model::Model {
 public:
  void RunThread(int index) override {
    if (index > 0) {
      flags_[index - 1].store(true, std::memory_order_relaxed);
      return parker_.Notify();
    }
    if (Choose(2) == 0) parker_.Park(/*times_out=*/true);
    // A stale flag or a lost notification leaves it asleep for ever.
    for (const Atomic<bool>& flag : flags_) {
      while (!flag.load(std::memory_order_relaxed)) parker_.SpinAndPark();
    }
  }

 private:
  Parker parker_;
  std::array<Atomic<bool>, 2> flags_;
};

// A park that only a notification can end publishes the notifier's data.
class MessageModel : public model::Model {
 public:
  void RunThread(int index) override {
    if (index == 0) {
      parker_.SpinAndPark();
      Require(message_.Read() == 1, "the message is published");
    } else {
      message_.Write(1);
      parker_.Notify();
    }
  }

 private:
  Parker parker_;
  Plain message_;
};

TEST(ParkModel, LosesNoNotification) {
  const model::Plan plan = {
      .scenarios = {{.name = "message",
                     .make = Make<MessageModel>(),
                     .threads = 2,
                     .random_executions = 1000,
                     .preemptions = 10},
                    {.name = "two notifiers",
                     .make = Make<ParkModel>(),
                     .preemptions = 3}},
      .headers = {"/park_state.h"},
  };
  EXPECT_EQ(model::Check(plan), "");
}

class MutexModel : public model::Model {
 public:
  void RunThread(int index) override {
    for (int i = 0; i < (index == 0 ? 2 : 1); ++i) {
      const BasicMutexLock<Atomic> lock(mutex_);
      count_.Write(count_.Read() + 1);
    }
  }
  void Finish() override { Require(count_.Read() == 4, "every turn counts"); }

 private:
  BasicMutex<Atomic> mutex_;
  Plain count_;
};

TEST(MutexModel, ExcludesAndWakes) {
  const model::Plan plan = {
      .scenarios = {{.name = "three threads",
                     .make = Make<MutexModel>(),
                     .preemptions = 3}},
      .headers = {"/mutex.h"},
      // Seq_cst is for the standard library's count of waiters, which the
      // model's futex does not have.
      .uncaught = {"Unlock exchange to acq_rel", "Unlock exchange to release"},
  };
  EXPECT_EQ(model::Check(plan), "");
}

// Stands in for TaskQueue. Jobs are all alike, so it only counts them.
struct Job {};
class JobQueue {
 public:
  void Push(Job& /*job*/) { count_.Write(count_.Read() + 1); }
  Job* Pop() {
    if (count_.Read() == 0) return nullptr;
    count_.Write(count_.Read() - 1);
    return &job_;
  }
  void Append(JobQueue& other) {
    while (Job* job = other.Pop()) Push(*job);
  }

 private:
  Plain count_;
  Job job_;
};

class ModelWorker;
using Crew = BasicCrew<ModelWorker, BasicInbox<Job, JobQueue, Atomic>, Atomic>;

// StealingWorker's loop, without the stealing. A job may block its worker.
class ModelWorker {
 public:
  enum class Doing : uint8_t { kWork, kBlockedJob, kWatch, kSleep };

  ModelWorker(Crew& crew, int& jobs_left, int& surprises)
      : crew_(crew),
        index_(crew.workers().size()),
        jobs_left_(jobs_left),
        surprises_(surprises) {}

  Crew::Seat& seat() { return seat_; }
  void Notify() { parker_.Notify(); }

  Doing doing() const { return doing_; }
  void set_on_duty(bool on_duty) { on_duty_ = on_duty; }
  void Unblock() {
    may_block_ = false;
    job_bell_.Ring();
  }

  void Work() {
    while (!crew_.is_stopping()) {
      if (queue_.Pop() == nullptr) {
        Idle();
        continue;
      }
      --jobs_left_;
      if (may_block_ && Choose(2) == 0) {
        doing_ = Doing::kBlockedJob;
        job_bell_.Wait();
        doing_ = Doing::kWork;
      }
    }
  }

 private:
  // Timeouts and sockets are rationed, so that an execution ends.
  bool IsSurprised() {
    if (surprises_ == 0 || Choose(2) == 0) return false;
    --surprises_;
    return true;
  }

  void Idle() {
    while (crew_.inbox().empty() && !crew_.is_stopping()) {
      const Crew::AfterStepBack duty = crew_.StepBack(index_, seat_, on_duty_);
      if (duty == Crew::AfterStepBack::kTakeFromInbox) break;
      const bool watching = duty == Crew::AfterStepBack::kWatch;
      doing_ = watching ? Doing::kWatch : Doing::kSleep;
      const bool surprised = IsSurprised();
      parker_.Park(/*times_out=*/surprised);
      doing_ = Doing::kWork;
      on_duty_ = !watching && seat_.is_watching() && Choose(2) == 0;
      if (surprised &&
          (!watching || Choose(2) == 0)) {  // A socket woke a task.
        Job job;
        queue_.Push(job);
        ++jobs_left_;
        break;
      }
    }
    crew_.inbox().Take(queue_, 1);
    crew_.TurnBusy(index_, seat_);
  }

  Crew& crew_;
  const size_t index_;
  int& jobs_left_;
  int& surprises_;
  Crew::Seat seat_;
  Parker parker_;
  JobQueue queue_;
  model::Bell job_bell_;
  bool may_block_ = true;
  bool on_duty_ = false;
  Doing doing_ = Doing::kWork;
};

// Thread 0 injects jobs, looks at the workers once they have all come to rest,
// and stops them. A worker that misses the stop is a deadlock.
class CrewModel : public model::Model {
 public:
  struct Options {
    int workers;
    int jobs;
    int surprises = 0;
    bool starts_on_duty = false;
    bool stops_at_once = false;
  };

  explicit CrewModel(Options options) : options_(options) {
    for (int i = 0; i < options.workers; ++i) {
      crew_.Add(
          std::make_unique<ModelWorker>(crew_, jobs_left_, options_.surprises));
      crew_.workers().back()->set_on_duty(options.starts_on_duty);
    }
  }

  void RunThread(int index) override {
    if (index > 0) return crew_.workers()[index - 1]->Work();
    for (int i = 0; i < options_.jobs; ++i) {
      ++jobs_left_;
      crew_.Inject(job_);
    }
    if (!options_.stops_at_once) {
      model::AwaitStandstill();
      RequireNothingStalls();
    }
    crew_.Stop();
    for (const auto& worker : crew_.workers()) worker->Unblock();
  }

 private:
  using Doing = ModelWorker::Doing;

  bool IsAny(Doing doing) const {
    for (const auto& worker : crew_.workers()) {
      if (worker->doing() == doing) return true;
    }
    return false;
  }

  void RequireNothingStalls() const {
    if (IsAny(Doing::kBlockedJob)) {
      Require(IsAny(Doing::kWatch) || !IsAny(Doing::kSleep),
              "an idle worker keeps watch while one is busy");
    } else {
      Require(jobs_left_ == 0, "no job waits while every worker rests");
    }
  }

  Options options_;
  Crew crew_;
  Job job_;
  int jobs_left_ = 0;
};

model::Scenario WithCrew(std::string name, CrewModel::Options options,
                         int preemptions) {
  return {.name = std::move(name),
          .make = Make<CrewModel>(options),
          .threads = options.workers + 1,
          .preemptions = preemptions};
}

TEST(CrewModel, KeepsWatchAndLosesNoJob) {
  const model::Plan plan = {
      .scenarios = {WithCrew("one worker", {.workers = 1, .jobs = 3}, 2),
                    WithCrew("on duty",
                             {.workers = 1, .jobs = 2, .starts_on_duty = true},
                             2),
                    WithCrew("two workers",
                             {.workers = 2, .jobs = 2, .surprises = 1}, 1),
                    WithCrew("three workers", {.workers = 3, .jobs = 1}, 1),
                    WithCrew("three workers with events",
                             {.workers = 3, .jobs = 2, .surprises = 2}, 0),
                    WithCrew("stop",
                             {.workers = 2, .jobs = 1, .stops_at_once = true},
                             1)},
      .headers = {"/crew.h", "/inbox.h"},
      .uncaught =
          {
              // Enough: a worker that misses a fall in size only looks again.
              "Take add to acq_rel",
              "Take add to acquire",
              "Take add to release",
              "Take add to relaxed",
              "Take store to release",
              "Take store to relaxed",
              // Enough: a worker that misses a draft only adds a second
              // watcher.
              "TryDraft compare_exchange to acq_rel",
              "TryDraft compare_exchange to acquire",
              "TryDraft compare_exchange to release",
              "TryDraft compare_exchange to relaxed",
          },
  };
  EXPECT_EQ(model::Check(plan), "");
}

}  // namespace
}  // namespace pollen::internal
