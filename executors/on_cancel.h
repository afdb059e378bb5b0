// OnCancel(fn): a guard that spawns asynchronous clean-up if its coroutine is
// cancelled, since a destructor cannot co_await.
//
//   OnCancel guard([lease]() -> Async<void> { co_await Return(lease); });
//
// `fn` returns a future, which runs as a detached task if the guard's coroutine
// is destroyed while suspended. It does not run if the guard's scope is left in
// any other way: by its end, co_return or an exception. The coroutine's locals
// are gone by then, so `fn` must own what it uses: capture by value.
//
// A runtime that is ending runs no clean-up, and reports each that it skips
// (see task_error.h). So cancel first, and then call Runtime::Shutdown with a
// grace period, which waits for them.
//
// Threads: it is a local of one coroutine, inside a task.

#ifndef POLLEN_EXECUTORS_ON_CANCEL_H_
#define POLLEN_EXECUTORS_ON_CANCEL_H_

#include <optional>
#include <source_location>
#include <utility>

#include "absl/status/status.h"
#include "pollen/executors/internal/new_task.h"
#include "pollen/executors/spawn.h"
#include "pollen/executors/task_error.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/frame.h"

namespace pollen {
namespace internal {

// Reports a clean-up that is destroyed before it has finished.
template <Future F>
class CleanUp {
 public:
  using Output = OutputOf<F>;

  CleanUp(F future, std::source_location site)
      : future_(std::move(future)), site_(site) {}
  CleanUp(CleanUp&& other) noexcept
      : CleanUp(std::move(other.future_), other.site_) {
    other.owed_ = false;
  }
  ~CleanUp() {
    if (!owed_) return;
    ReportUnreceived(
        absl::CancelledError(
            "the runtime ended before this OnCancel had finished; cancel "
            "first, then call Runtime::Shutdown with a grace period"),
        site_);
  }

  Poll<Output> poll(Context& cx) {
    owed_ = false;  // If it throws, that is reported instead.
    Poll<Output> result = future_.poll(cx);
    owed_ = result.is_pending();
    return result;
  }

 private:
  F future_;
  std::source_location site_;
  bool owed_ = true;
};

}  // namespace internal

template <internal::MakesFuture Fn>
class [[nodiscard]] OnCancel {
 public:
  explicit OnCancel(Fn fn,
                    std::source_location site = std::source_location::current())
      : fn_(std::move(fn)), site_(site) {}
  OnCancel(const OnCancel&) = delete;
  OnCancel& operator=(const OnCancel&) = delete;

  ~OnCancel() {
    if (!fn_.has_value() || internal::CancellationDepth() <= depth_) return;
    internal::StartTask(
        internal::NewTask(
            nullptr, site_,
            internal::CleanUp(internal::Call(*std::move(fn_)), site_)))
        .Detach();
  }

  // No clean-up is needed from here on.
  void Dismiss() { fn_.reset(); }

 private:
  std::optional<Fn> fn_;
  const std::source_location site_;
  const int depth_ = internal::CancellationDepth();
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_ON_CANCEL_H_
