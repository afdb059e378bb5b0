#include "pollen/future/internal/frame.h"

#include <utility>

namespace pollen::internal {
namespace {

constinit thread_local int depth = 0;

}  // namespace

void CancelFrames(Frame* innermost) noexcept {
  ++depth;
  for (Frame* frame = innermost; frame != nullptr;) {
    std::exchange(frame, frame->parent)->handle.destroy();
  }
  --depth;
}

int CancellationDepth() { return depth; }

}  // namespace pollen::internal
