// Waker: how a pending future asks to be polled again.
//
// Threads: any thread may copy, call or destroy a Waker at any moment, even
// while its task is being polled. What was written before Wake() is visible to
// the poll that follows. Wakes coalesce, and never run the task inline.
// Lifetime: a Waker may outlive its task and its runtime; it then does nothing.

#ifndef POLLEN_FUTURE_WAKER_H_
#define POLLEN_FUTURE_WAKER_H_

#include <atomic>
#include <concepts>
#include <cstddef>
#include <utility>

namespace pollen {

// What a Waker points to: a task, usually. Every method may be called from any
// thread.
class Wakeable {
 public:
  virtual void Retain() noexcept = 0;
  virtual void Release() noexcept = 0;
  virtual void Wake() noexcept = 0;
  virtual void WakeAndRelease() noexcept {
    Wake();
    Release();
  }

 protected:
  ~Wakeable() = default;
};

class Waker {
 public:
  // An empty waker, which wakes nothing.
  constexpr Waker() = default;

  // Takes over one reference to `target`.
  static Waker Adopt(Wakeable* target) { return Waker(target); }

  Waker(const Waker& other) noexcept : target_(other.target_) {
    if (target_ != nullptr) target_->Retain();
  }
  Waker(Waker&& other) noexcept : target_(other.Leak()) {}

  // Costs nothing when both already wake the same task, so a leaf can simply
  // assign `cx.waker()` on every poll.
  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): WillWake covers it.
  Waker& operator=(const Waker& other) noexcept {
    if (!WillWake(other)) *this = Waker(other);
    return *this;
  }
  Waker& operator=(Waker&& other) noexcept {
    const Waker old(std::exchange(target_, other.Leak()));
    return *this;
  }

  ~Waker() {
    if (target_ != nullptr) target_->Release();
  }

  void Wake() const& noexcept {
    if (target_ != nullptr) target_->Wake();
  }

  // Wakes and becomes empty, which is cheaper than the two steps apart.
  void Wake() && noexcept {
    if (target_ != nullptr) Leak()->WakeAndRelease();
  }

  bool WillWake(const Waker& other) const { return target_ == other.target_; }
  Wakeable* target() const { return target_; }
  explicit operator bool() const { return target_ != nullptr; }

  // Becomes empty without releasing its reference: the inverse of Adopt.
  Wakeable* Leak() { return std::exchange(target_, nullptr); }

 private:
  explicit Waker(Wakeable* target) : target_(target) {}

  Wakeable* target_ = nullptr;
};

// A Wakeable that starts with one reference and deletes itself with the last.
class CountedWakeable : public Wakeable {
 public:
  void Retain() noexcept final {
    // Relaxed: the caller's own reference keeps the object alive.
    references_.fetch_add(1, std::memory_order_relaxed);
  }
  void Release() noexcept final {
    // Pairs with itself: every use happens before the delete.
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

 protected:
  virtual ~CountedWakeable() = default;

 private:
  std::atomic<size_t> references_ = 1;
};

// A waker that calls `on_wake`, on whichever thread wakes it. For polling
// futures outside a runtime.
template <std::invocable Fn>
Waker MakeWaker(Fn on_wake) {
  struct Target final : CountedWakeable {
    explicit Target(Fn&& on_wake) : fn(std::move(on_wake)) {}
    void Wake() noexcept override { fn(); }
    Fn fn;
  };
  return Waker::Adopt(new Target(std::move(on_wake)));
}

}  // namespace pollen

#endif  // POLLEN_FUTURE_WAKER_H_
