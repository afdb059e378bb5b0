// TaskLocal<T>: a value that follows a piece of work, such as a request's id.
//
//   constinit TaskLocal<int> request_id;
//
//   co_await request_id.With(id, Handle(request));
//   if (const int* id = request_id.Get()) ...  // Anywhere below Handle.
//
// The value is set while the future is being polled or destroyed, and for no
// other branch of the same task. An inner With hides an outer one.
//
// Inheritance: Spawn, TaskGroup::Spawn, SpawnBlocking and OnCancel give the new
// task the values that are set where they are called, and it keeps them alive.
// A task that is spawned through a Runtime or a RuntimeHandle starts with none.
//
// Threads: tasks on several threads may share a value, so it is const.
// Lifetime: a TaskLocal is only a key; it must outlive its uses.
// If a With is dropped: so is its future.

#ifndef POLLEN_EXECUTORS_TASK_LOCAL_H_
#define POLLEN_EXECUTORS_TASK_LOCAL_H_

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "pollen/executors/internal/bindings.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/owned.h"

namespace pollen {

template <Future F>
class [[nodiscard]] WithFuture {
 public:
  using Output = OutputOf<F>;

  WithFuture(internal::Binding binding, F future)
      : binding_(std::move(binding)),
        future_(std::in_place, std::move(future)) {}
  WithFuture(WithFuture&&) noexcept = default;
  ~WithFuture() {
    if (binding_.value == nullptr && bindings_ == nullptr) return;
    internal::CurrentBindings().swap(bindings());
    leave_.bindings = &bindings_;
  }

  Poll<Output> poll(Context& cx) {
    if (!future_.has_value()) internal::PolledAfterReady("TaskLocal::With");
    const auto scope = internal::SwapIn(bindings());
    Poll<Output> result = future_->poll(cx);
    if (result.is_ready()) future_.reset();
    return result;
  }

  void withdraw() {
    if (future_.has_value()) Withdraw(*future_);
  }
  bool may_dangle() const {
    return future_.has_value() && internal::MayDangle(*future_);
  }

 private:
  // Swaps the bindings back once the future has been destroyed.
  struct Leave {
    ~Leave() {
      if (bindings != nullptr) internal::CurrentBindings().swap(*bindings);
    }
    internal::Bindings* bindings = nullptr;
  };

  internal::Bindings& bindings() {
    if (bindings_ == nullptr) {
      bindings_ = internal::CurrentBindingsWith(std::move(binding_));
    }
    return bindings_;
  }

  internal::Binding binding_;    // Until the first poll.
  internal::Bindings bindings_;  // From then on.
  Leave leave_;
  std::optional<F> future_;
};

template <typename T>
class TaskLocal {
 public:
  constexpr TaskLocal() = default;
  TaskLocal(const TaskLocal&) = delete;
  TaskLocal& operator=(const TaskLocal&) = delete;

  // Null if it is not set. Valid for as long as the With or task that has it.
  const T* Get() const {
    return static_cast<const T*>(internal::FindBinding(this));
  }

  template <internal::FutureArgument F>
  WithFuture<internal::Owned<F>> With(T value, F&& future) const {
    static_assert(
        !requires { std::remove_cvref_t<F>::kLendable; },
        "that task was spawned before With, and would not see the "
        "value: use Call(value, [] { return Spawn(...); })");
    return {Bind(std::move(value)), internal::Own(std::forward<F>(future))};
  }

  // Calls a plain function with the value set, in a task or outside one.
  template <std::invocable Fn>
  decltype(auto) Call(T value, Fn&& fn) const {
    internal::Bindings bindings =
        internal::CurrentBindingsWith(Bind(std::move(value)));
    const auto scope = internal::SwapIn(bindings);
    return std::forward<Fn>(fn)();
  }

 private:
  internal::Binding Bind(T value) const {
    return {this, internal::MakePooledShared<T>(std::move(value))};
  }
};

}  // namespace pollen

#endif  // POLLEN_EXECUTORS_TASK_LOCAL_H_
