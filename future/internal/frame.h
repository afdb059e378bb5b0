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

struct Frame;

// An awaited future that is not an Async.
struct Leaf {
  // Returns true once the result is stored for the awaiting frame.
  bool (*poll)(Leaf&, Context&) noexcept;
};

// One call of Advance, as the running frame sees it.
struct Turn {
  Context& cx;
  Frame* next;  // To run when this frame suspends. Null ends the turn.
};

// The part of a promise that does not depend on its result type.
struct Frame {
  void SuspendOn(Leaf& pending) {
    turn->next = nullptr;
    leaf = &pending;
  }

  std::coroutine_handle<> handle;
  Frame* parent = nullptr;
  union {
    Leaf* leaf = nullptr;  // While suspended. Null if it can simply resume.
    Turn* turn;            // While running.
  };
  bool may_dangle = false;
};

// Owns a root frame and the frames that it awaits, down to the innermost.
class Chain {
 public:
  explicit Chain(Frame* root) : root_(root), innermost_(root) {}

  Chain(Chain&& other) noexcept
      : root_(other.root_),
        innermost_(std::exchange(other.innermost_, nullptr)) {}
  Chain& operator=(Chain&& other) noexcept {
    Chain taken(std::move(other));
    std::swap(root_, taken.root_);
    std::swap(innermost_, taken.innermost_);
    return *this;
  }

  ~Chain() {
    for (Frame* frame = innermost_; frame != nullptr;) {
      std::exchange(frame, frame->parent)->handle.destroy();
    }
  }

  bool empty() const { return innermost_ == nullptr; }
  const Frame& root() const { return *root_; }

  // Runs until a leaf is pending (false) or the root has finished (true).
  bool Advance(Context& cx) {
    Turn turn{cx, innermost_};
    Frame* frame = nullptr;
    do {
      frame = turn.next;
      if (Leaf* leaf = frame->leaf; leaf != nullptr && !leaf->poll(*leaf, cx)) {
        innermost_ = frame;
        return false;
      }
      turn.next = frame->parent;  // Stands unless the frame awaits again.
      frame->turn = &turn;
      frame->handle.resume();
    } while (turn.next != nullptr);
    innermost_ = frame;
    return frame->handle.done();
  }

  // Gives up the frames, and returns the root.
  Frame* Release() {
    innermost_ = nullptr;
    return root_;
  }

  // Hands the frames to the chain of `running`, which is suspending to await
  // them, and returns the root.
  Frame* SpliceUnder(Frame& running) {
    root_->parent = &running;
    running.turn->next = innermost_;
    running.leaf = nullptr;
    return Release();
  }

 private:
  Frame* root_;
  Frame* innermost_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_FRAME_H_
