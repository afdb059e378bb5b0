#include "pollen/future/sync/cancellation_token.h"

#include <atomic>
#include <memory>
#include <utility>

#include "pollen/future/internal/block_pool.h"
#include "pollen/future/wake_list.h"

namespace pollen {

using internal::MutexLock;
using internal::Section;

CancellationToken::CancellationToken()
    : CancellationToken(internal::MakePooledShared<internal::Mutex>()) {}

CancellationToken::CancellationToken(std::shared_ptr<internal::Mutex> tree)
    : node_(internal::MakePooledShared<Node>(std::move(tree))) {}

CancellationToken CancellationToken::Child() const {
  if (is_cancelled()) return *this;
  const CancellationToken child(node_->tree);
  const MutexLock lock(*node_->tree);
  if (is_cancelled()) return *this;
  node_->children.PushBack(*child.node_);
  return child;
}

// A loop, since the tree may be of any depth. A node whose last token is going
// stays valid, because its destructor is waiting for the tree's mutex.
void CancellationToken::Cancel() const {
  WakeList wakes;
  // A task that sees the cancellation early may destroy this very token.
  const std::shared_ptr<internal::Mutex> tree = node_->tree;
  Node* node = node_.get();
  const MutexLock lock(*tree);
  for (internal::List<Node> rest; node != nullptr; node = rest.PopFront()) {
    rest.Append(node->children);
    const Section held(node->mutex);
    // Pairs with the acquire in is_cancelled.
    node->cancelled.store(true, std::memory_order_release);
    node->queue.CallAll(held, wakes);
  }
}

CancellationToken::Node::~Node() {
  const MutexLock lock(*tree);
  if (is_linked()) {
    children.MoveBefore(*this);
    Unlink();
  }
  while (children.PopFront() != nullptr) {
  }
}

Poll<void> CancellationToken::Node::PollCancelled(Context& cx,
                                                  internal::Waiter& waiter) {
  Section held(mutex);
  return queue.PollCondition(held, cx, waiter, is_cancelled());
}

}  // namespace pollen
