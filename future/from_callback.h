// FromCallback<T>(start): makes a future of an API that calls back.
//
//   int n = co_await FromCallback<int>([&](Completer<int> done) {
//     auto id = client.Lookup(key, done);
//     return [&client, id] { client.Abort(id); };  // Optional.
//   });
//
// The first poll calls `start`. The future gives what the completer is first
// called with; later calls do nothing. If every copy of the completer is
// destroyed uncalled, a Status or StatusOr is kCancelled. Any other T has no
// value to give, and the program stops with a message rather than hang.
//
// Threads: any thread may copy, call or destroy a completer at any moment:
// inside `start`, after the future has been dropped, or after the runtime ends.
// If dropped while waiting: it calls the function that `start` returned, if
// any, and a later result is destroyed. The operation itself is not waited for,
// so it must own whatever it uses.

#ifndef POLLEN_FUTURE_FROM_CALLBACK_H_
#define POLLEN_FUTURE_FROM_CALLBACK_H_

#include <concepts>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/fallible.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/internal/value.h"
#include "pollen/future/sync/oneshot.h"

namespace pollen {

template <typename T = void>
class Completer {
  using Value = internal::Storable<T>;

 public:
  explicit Completer(OneshotSender<Value> sender)
      : sender_(internal::MakePooledShared<OneshotSender<Value>>(
            std::move(sender))) {}

  // There is no move, so that no completer is ever empty.
  Completer(const Completer&) = default;
  Completer& operator=(const Completer&) = default;

  void operator()(Value value) const {
    // Our own copy: once the future sees the value, it may destroy this.
    const auto sender = sender_;
    sender->Send(std::move(value)).IgnoreError();
  }
  void operator()() const
    requires std::is_void_v<T>
  {
    (*this)(Value());
  }

  // False once it has been called, or the future has been dropped.
  bool is_wanted() const { return !sender_->is_closed(); }

 private:
  std::shared_ptr<OneshotSender<Value>> sender_;
};

template <typename T, typename Start>
class [[nodiscard]] CallbackFuture {
 public:
  using Output = T;

  explicit CallbackFuture(Start start) : start_(std::move(start)) {}
  CallbackFuture(CallbackFuture&& other) noexcept
      : start_(std::move(other.start_)) {
    if (other.started_) internal::MovedAfterPoll("FromCallback");
  }
  ~CallbackFuture() {
    if constexpr (std::invocable<Abort&>) {
      if (!abort_.has_value() || result_.is_closed()) return;
      result_.Close();  // First, so that `is_wanted` is false by then.
      (*abort_)();
    }
  }

  Poll<T> poll(Context& cx) {
    if (!started_) {
      if (cx.ShouldYield()) return Pending();
      Begin();
    }
    if (finished_) internal::PolledAfterReady("FromCallback");
    Poll<std::optional<Value>> result = result_.poll(cx);
    if (result.is_pending()) return Pending();
    finished_ = true;
    abort_.reset();
    if (!result->has_value()) return Abandoned();
    if constexpr (std::is_void_v<T>) {
      return Ready();
    } else {
      return Ready(**std::move(result));
    }
  }

 private:
  using Value = internal::Storable<T>;
  using Started = std::invoke_result_t<Start&, Completer<T>>;
  using Abort = internal::Storable<Started>;

  void Begin() {
    started_ = true;
    Oneshot<Value> ends = MakeOneshot<Value>();
    result_ = std::move(ends.receiver);
    if constexpr (std::is_void_v<Started>) {
      start_(Completer<T>(std::move(ends.sender)));
    } else {
      static_assert(std::invocable<Abort&>,
                    "FromCallback's function must return nothing, or a "
                    "function that aborts the operation");
      abort_.emplace(start_(Completer<T>(std::move(ends.sender))));
    }
  }

  static Poll<T> Abandoned() {
    if constexpr (internal::HasStatus<T>) {
      return Ready(absl::CancelledError("the callback was never called"));
    } else {
      internal::Misuse(
          "every copy of a FromCallback's completer was destroyed without "
          "being called, so there is no result. Where that can happen, use "
          "FromCallback<absl::StatusOr<T>>, which gives kCancelled.");
    }
  }

  Start start_;
  bool started_ = false;
  bool finished_ = false;
  std::optional<Abort> abort_;
  OneshotReceiver<Value> result_;
};

template <typename T = void, std::invocable<Completer<T>> Start>
CallbackFuture<T, Start> FromCallback(Start start) {
  return CallbackFuture<T, Start>(std::move(start));
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_FROM_CALLBACK_H_
