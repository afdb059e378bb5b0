// AnyFuture<T>: holds any future that gives a T, so that futures of different
// types fit in one container, or behind a virtual function.
//
// It costs one pooled allocation and an indirect call a poll. Unlike other
// futures, it may be moved at any time. It destroys the future inside as soon
// as that is ready. If dropped: the same as dropping that future.

#ifndef POLLEN_FUTURE_ANY_FUTURE_H_
#define POLLEN_FUTURE_ANY_FUTURE_H_

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/misuse.h"

namespace pollen {

template <typename T = void>
class [[nodiscard]] AnyFuture {
 public:
  using Output = T;

  template <typename F>
    requires(!std::same_as<F, AnyFuture>) && Future<F> &&
            internal::SafelyConverts<OutputOf<F>, T>
  AnyFuture(F future)  // NOLINT(google-explicit-constructor)
      : box_(std::make_unique<BoxOf<F>>(std::move(future))) {}

  Poll<T> poll(Context& cx) {
    if (box_ == nullptr) internal::PolledAfterReady("AnyFuture");
    Poll<T> result = box_->poll(cx);
    if (result.is_ready()) box_.reset();
    return result;
  }

  void withdraw() {
    if (box_ != nullptr) box_->withdraw();
  }
  bool may_dangle() const { return box_ != nullptr && box_->may_dangle(); }

 private:
  struct Box : internal::Pooled {
    virtual ~Box() = default;
    virtual Poll<T> poll(Context& cx) = 0;
    virtual void withdraw() = 0;
    virtual bool may_dangle() const = 0;
  };

  template <typename F>
  struct BoxOf final : Box {
    explicit BoxOf(F&& future) : future(std::move(future)) {}
    Poll<T> poll(Context& cx) override { return future.poll(cx); }
    void withdraw() override { Withdraw(future); }
    bool may_dangle() const override { return internal::MayDangle(future); }
    F future;
  };

  std::unique_ptr<Box> box_;
};

template <Future F>
AnyFuture(F) -> AnyFuture<OutputOf<F>>;

}  // namespace pollen

#endif  // POLLEN_FUTURE_ANY_FUTURE_H_
