// JoinHandle<T>: owns a spawned task. `co_await handle` gives its result, or
// throws its exception, and leaves the handle empty.
//
// If dropped: the task is cancelled and, as with std::jthread, the destructor
// waits until it has been destroyed: at most the rest of a poll that another
// thread is running. So the task may borrow whatever was declared before its
// handle. A task that drops its own handle ends when its poll returns.
//
// While dropping, hold no thread lock that the task takes; from outside a
// single_thread runtime, none that any of its tasks takes. Cancel() and then
// Detach() never waits. Tasks that own each other's handles are dropped
// recursively, so keep such a chain under some thousands.
//
// Threads: any thread or runtime may use a handle, one at a time.
// Lifetime: it may outlive its runtime, whose end cancels the task.

#ifndef POLLEN_EXECUTORS_JOIN_HANDLE_H_
#define POLLEN_EXECUTORS_JOIN_HANDLE_H_

#include <memory>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "pollen/executors/internal/blocking.h"
#include "pollen/executors/internal/typed_task.h"
#include "pollen/future/blocking_wait.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/fallible.h"
#include "pollen/future/internal/misuse.h"

namespace pollen {

// Cancels one task, without owning it. Any thread may copy or call it, and it
// may outlive the task, its handle and its runtime.
class Canceller {
 public:
  Canceller() = default;

  void Cancel() const {
    if (task_) task().Cancel();
  }
  bool is_finished() const { return !task_ || task().is_finished(); }

 private:
  template <typename>
  friend class JoinHandle;

  explicit Canceller(Task& task) : task_(Waker::Adopt(&task)) { task.Retain(); }
  Task& task() const { return static_cast<Task&>(*task_.target()); }

  Waker task_;  // For its reference count.
};

template <typename T>
class [[nodiscard]] JoinHandle {
  template <typename Handle>
  class ResultFuture;
  template <typename Handle>
  class StopFuture;

 public:
  using Output = T;

  // Timeout and other combinators may take a handle by reference. The task then
  // runs on if they give up, and can be awaited again.
  static constexpr bool kLendable = true;

  JoinHandle() = default;
  explicit JoinHandle(internal::TaskWithResult<T>* task) : task_(task) {}

  // Awaiting a task that was cancelled stops the program, as there is no T to
  // give. Where that can happen, await Result().
  Poll<T> poll(Context& cx) {
    if (!PollFinished(cx)) return Pending();
    if constexpr (std::is_void_v<T>) {
      Take();
      return Ready();
    } else {
      return Ready(Take());
    }
  }

  // A future of absl::StatusOr<T>, flattened as Timeout's is, which holds
  // kCancelled if the task was destroyed first. If dropped: nothing is lost.
  auto Result() & { return ResultFuture<JoinHandle&>(*this); }
  auto Result() && { return ResultFuture<JoinHandle>(std::move(*this)); }

  // The task will be destroyed instead of polled again. Never waits, but a
  // blocking job that is still queued is destroyed here and now.
  void Cancel() {
    if (task_ != nullptr) task_->Cancel();
  }

  // For whoever must be able to cancel it after Detach, or while another awaits
  // its Result().
  Canceller canceller() const {
    return task_ == nullptr ? Canceller() : Canceller(*task_);
  }

  // A future that does what dropping the handle does, without blocking a
  // thread. If dropped after a poll: the task stays cancelled.
  auto Stop() & { return StopFuture<JoinHandle&>(*this); }
  auto Stop() && { return StopFuture<JoinHandle>(std::move(*this)); }

  // Lets the task run on until it ends or its runtime does. It must borrow
  // nothing.
  void Detach() {
    if (task_ != nullptr) task_.release()->Detach();
  }

  // `co_await` for a thread outside any runtime. On single_thread, some other
  // thread has to call BlockOn for a task to run.
  T BlockingGet() {
    internal::CheckMayBlock("JoinHandle::BlockingGet");
    internal::BlockUntilFinished(task());
    return Take();
  }

  // The same for Result().
  internal::Fallible<T> BlockingResult() {
    return internal::BlockingWaitAs("JoinHandle::BlockingResult", Result());
  }

  // Whether the task has ended and been destroyed. True if the handle is empty.
  bool is_finished() const { return task_ == nullptr || task_->is_finished(); }

 private:
  struct Dropper {
    void operator()(Task* task) const { task->Drop(); }
  };

  internal::TaskWithResult<T>& task() {
    if (task_ == nullptr) internal::PolledAfterReady("JoinHandle");
    return *task_;
  }

  bool PollFinished(Context& cx) {
    if (!task().PollFinished(cx.waker()) || cx.ShouldYieldOneOff()) {
      return false;
    }
    cx.Spend();
    return true;
  }

  T Take() {
    if (task_->was_cancelled()) {
      internal::Misuse(
          "it was cancelled, or its runtime ended, so its JoinHandle has no "
          "result to give. Use Result() or BlockingResult(), which give "
          "kCancelled.",
          task_->spawn_site());
    }
    return task_.release()->TakeAndClose();
  }

  std::unique_ptr<internal::TaskWithResult<T>, Dropper> task_;
};

template <typename T>
template <typename Handle>
class [[nodiscard]] JoinHandle<T>::ResultFuture {
 public:
  using Output = internal::Fallible<T>;

  explicit ResultFuture(Handle&& handle)
      : handle_(std::forward<Handle>(handle)) {}

  Poll<Output> poll(Context& cx) {
    if (!handle_.PollFinished(cx)) return Pending();
    if (handle_.task_->was_cancelled()) {
      handle_.task_.reset();
      return Ready(Output(absl::CancelledError("the task was cancelled")));
    }
    if constexpr (std::is_void_v<T>) {
      handle_.Take();
      return Ready(absl::OkStatus());
    } else {
      return Ready(Output(handle_.Take()));
    }
  }

 private:
  Handle handle_;
};

template <typename T>
template <typename Handle>
class [[nodiscard]] JoinHandle<T>::StopFuture {
 public:
  using Output = void;

  explicit StopFuture(Handle&& handle)
      : handle_(std::forward<Handle>(handle)) {}

  Poll<void> poll(Context& cx) {
    handle_.Cancel();
    if (handle_.task_ != nullptr && !handle_.PollFinished(cx)) return Pending();
    handle_.task_.reset();
    return Ready();
  }

 private:
  Handle handle_;
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_JOIN_HANDLE_H_
