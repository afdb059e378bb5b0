// A Task together with its result and its future, in one allocation.

#ifndef POLLEN_EXECUTORS_INTERNAL_TYPED_TASK_H_
#define POLLEN_EXECUTORS_INTERNAL_TYPED_TASK_H_

#include <memory>
#include <source_location>
#include <utility>

#include "pollen/executors/task.h"
#include "pollen/executors/task_error.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/fallible.h"
#include "pollen/future/internal/outcome.h"

namespace pollen::internal {

// The accessors are for the handle of a finished task.
template <typename T>
class TaskWithResult : public Task {
 public:
  bool was_cancelled() const { return outcome_.empty(); }
  bool threw() const { return outcome_.exception() != nullptr; }

  // Ends the handle, and gives the result or throws the exception.
  T TakeAndClose() {
    struct Closer {
      ~Closer() {
        task.outcome_.Reset();
        task.Release();
      }
      TaskWithResult& task;
    } const closer{*this};
    return outcome_.Take();
  }

 protected:
  using Task::Task;

  Outcome<T> outcome_;

 private:
  void DropResult() noexcept final {
    if (threw()) ReportUnreceived(*outcome_.exception(), spawn_site());
    if constexpr (HasStatus<T>) {
      if (const T* result = outcome_.value(); result && !result->ok()) {
        ReportUnreceived(internal::StatusOf(*result), spawn_site());
      }
    }
    outcome_.Reset();
  }
};

template <Future F>
class TaskFor final : public TaskWithResult<OutputOf<F>> {
 public:
  TaskFor(F&& future, Executor* executor, std::source_location spawn_site)
      : TaskWithResult<OutputOf<F>>(executor, spawn_site),
        future_(std::move(future)) {}

 private:
  ~TaskFor() override {}

  bool PollFuture(Context& cx) noexcept override {
    if (!this->outcome_.Capture(future_, cx)) return false;
    DestroyFuture();
    return true;
  }
  void DestroyFuture() noexcept override {
    std::destroy_at(std::addressof(future_));
    this->ForgetBindings();
  }

  union {
    F future_;  // Destroyed as soon as the task ends, not with its memory.
  };
};

}  // namespace pollen::internal

#endif  // POLLEN_EXECUTORS_INTERNAL_TYPED_TASK_H_
