// CancellationToken: asks tasks to stop, at a point of their own choosing.
//
//   CancellationToken stop = server_stop.Child();
//   auto first = co_await Select(stop.Cancelled(), requests.Recv());
//
// Copies are one and the same token. Cancelling a token cancels all its
// descendants, even those whose parent has been dropped, and never its parent.
// Dropping a token cancels nothing.
//
// Threads: any thread or runtime may call any method. What was written before
// Cancel is visible to whoever sees the cancellation.
// Lifetime: a future keeps its token alive. If it is dropped: nothing happens.

#ifndef POLLEN_FUTURE_SYNC_CANCELLATION_TOKEN_H_
#define POLLEN_FUTURE_SYNC_CANCELLATION_TOKEN_H_

#include <atomic>
#include <memory>
#include <utility>

#include "pollen/future/future.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/future/sync/internal/brief_mutex.h"
#include "pollen/future/sync/internal/wait_future.h"
#include "pollen/future/sync/internal/wait_queue.h"

namespace pollen {

class CancellationToken {
 public:
  CancellationToken();

  // There is no move, so that no token is ever empty.
  CancellationToken(const CancellationToken&) = default;
  CancellationToken& operator=(const CancellationToken&) = default;

  // Cancelled from the start if this one is.
  CancellationToken Child() const;

  void Cancel() const;
  bool is_cancelled() const { return node_->is_cancelled(); }

  // A future that is ready once the token has been cancelled.
  Future auto Cancelled() const {
    return internal::WaitingOnce<void>(
        [node = node_](Context& cx, internal::Waiter& waiter) {
          return node->PollCancelled(cx, waiter);
        });
  }

 private:
  // Linked among its siblings. It has no pointer to its parent, so a node that
  // goes can leave its children in its place.
  struct Node : internal::ListNode {
    explicit Node(std::shared_ptr<internal::Mutex> tree)
        : tree(std::move(tree)) {}
    ~Node();

    // Pairs with the release in Cancel.
    bool is_cancelled() const {
      return cancelled.load(std::memory_order_acquire);
    }
    Poll<void> PollCancelled(Context& cx, internal::Waiter& waiter);

    const std::shared_ptr<internal::Mutex> tree;  // Guards every node's links.
    internal::List<Node> children;
    std::atomic<bool> cancelled = false;  // Written under both mutexes.
    internal::BriefMutex mutex;
    internal::WaitQueue queue{mutex};
  };

  explicit CancellationToken(std::shared_ptr<internal::Mutex> tree);

  std::shared_ptr<Node> node_;
};

}  // namespace pollen

#endif  // POLLEN_FUTURE_SYNC_CANCELLATION_TOKEN_H_
