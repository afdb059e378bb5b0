// The chain of suspended coroutine frames behind an Async, and the trampoline
// that runs it.
//
// Frames never resume each other: each returns to the loop in Advance, which
// picks the next. Symmetric transfer would be shorter, but grows the stack on
// GCC unless it optimises.

#ifndef POLLEN_FUTURE_INTERNAL_FRAME_H_
#define POLLEN_FUTURE_INTERNAL_FRAME_H_

#include <coroutine>
#include <utility>

#include "pollen/future/context.h"

namespace pollen::internal {

// An awaited future that is not an Async.
struct Leaf {
  // Returns true once the result is stored for the awaiting frame. With null it
  // withdraws instead, which saves each await a second pointer.
  bool (*poll)(Leaf&, Context*) noexcept;
};

// The part of a promise that does not depend on its result type.
struct Frame {
  std::coroutine_handle<> handle;
  Frame* parent = nullptr;
  union {
    Leaf* leaf = nullptr;  // While suspended. Null if it can simply resume.
    Context* cx;           // While running.
    Frame* child;          // As it suspends with `calling` set.
  };
  bool calling = false;
  bool may_dangle = false;
};

// Destroys a suspended frame and all that await it.
[[gnu::noinline]] void CancelFrames(Frame* innermost) noexcept;

// How many calls of CancelFrames the calling thread is inside. As with
// std::uncaught_exceptions, a local's destructor can tell why it is running.
[[gnu::noinline]] int CancellationDepth();

// Owns the innermost suspended frame, and through it all that await it.
class Chain {
 public:
  explicit Chain(Frame* root) : innermost_(root) {}

  Chain(Chain&& other) noexcept : innermost_(other.Release()) {}
  Chain& operator=(Chain&& other) noexcept {
    const Chain old(std::exchange(innermost_, other.Release()));
    return *this;
  }

  ~Chain() {
    if (innermost_ != nullptr) CancelFrames(innermost_);
  }

  bool empty() const { return innermost_ == nullptr; }

  // Immediate before the first poll and after the last.
  Frame& root() const {
    Frame* frame = innermost_;
    while (frame->parent != nullptr) frame = frame->parent;
    return *frame;
  }

  // Runs until a leaf is pending (false) or the root has finished (true).
  [[gnu::always_inline]] bool Advance(Context& cx) {
    Frame* frame = innermost_;
    while (frame->leaf == nullptr || frame->leaf->poll(*frame->leaf, &cx)) {
      frame->cx = &cx;
      const std::coroutine_handle<> handle = frame->handle;
      handle.resume();
      if (handle.done()) {
        if (frame->parent == nullptr) {
          innermost_ = frame;
          return true;
        }
        frame = frame->parent;  // It takes the result and destroys the child.
      } else if (frame->calling) {
        Frame* const child = frame->child;
        frame->calling = false;
        frame->leaf = nullptr;
        frame = child;
      } else {
        break;
      }
    }
    innermost_ = frame;
    return false;
  }

  void Withdraw() {
    if (empty() || innermost_->leaf == nullptr) return;
    innermost_->leaf->poll(*innermost_->leaf, nullptr);
  }

  // Gives up the frames, and returns the innermost.
  Frame* Release() { return std::exchange(innermost_, nullptr); }

  // Hands the frames to the chain of `running`, which is suspending to await
  // them, and returns the root.
  Frame* SpliceUnder(Frame& running) {
    Frame& outermost = root();
    outermost.parent = &running;
    running.calling = true;
    running.child = Release();
    return &outermost;
  }

 private:
  Frame* innermost_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_FRAME_H_
