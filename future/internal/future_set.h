// FutureSet<F>: any number of futures, of which a poll visits only those that
// were woken. JoinAll, FirstOk and ForEach are built on it.

#ifndef POLLEN_FUTURE_INTERNAL_FUTURE_SET_H_
#define POLLEN_FUTURE_INTERNAL_FUTURE_SET_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/dangling.h"
#include "pollen/future/internal/value.h"
#include "pollen/future/internal/wake_set.h"

namespace pollen::internal {

template <Future F>
class FutureSet {
 public:
  FutureSet() = default;
  // Their indices are those in `futures`.
  explicit FutureSet(std::vector<F> futures) {
    for (F& future : futures) Add(std::move(future));
  }

  size_t size() const { return store_ == nullptr ? 0 : store_->size; }

  void Add(F&& future) {
    if (store_ == nullptr) store_.reset(new Store);
    Store& store = *store_;
    if (Node* node = store.vacant) {
      node->future.emplace(std::move(future));
      store.vacant = node->next_vacant;
      store.Restart(*node);
    } else {
      store.Start(store.nodes.emplace_back(store, std::move(future)));
    }
    ++store.size;
  }

  // One that finishes is destroyed, and `decides(index, value)` says whether
  // that settles the matter. Returns true if it does; then, or on a throw, all
  // are destroyed.
  template <typename Decides>
  bool Advance(Context& cx, Decides decides) {
    if (store_ == nullptr) return false;
    Store& store = *store_;
    absl::Cleanup destroy_all = [this] { Clear(); };
    const auto poll = [&](WakeSet::Child& child, Context& own) {
      Node& node = static_cast<Node&>(child);
      if (!node.future.has_value()) return false;  // A late wake.
      auto value = PollValue(*node.future, own);
      if (value.is_pending()) return false;
      node.future.reset();
      node.next_vacant = std::exchange(store.vacant, &node);
      --store.size;
      return decides(size_t{node.index}, *std::move(value));
    };
    if (store.Advance(cx, poll)) return true;
    std::move(destroy_all).Cancel();
    return false;
  }

  // Each is then due for a poll, in which it takes a new place.
  void WithdrawAll() {
    if (store_ == nullptr) return;
    for (Node& node : store_->nodes) {
      if (!node.future.has_value()) continue;
      Withdraw(*node.future);
      store_->Restart(node);
    }
  }

  void Clear() { store_.reset(); }

  bool may_dangle() const {
    return store_ != nullptr &&
           std::ranges::any_of(store_->nodes, [](const Node& node) {
             return node.future.has_value() && MayDangle(*node.future);
           });
  }

 private:
  struct Store;

  struct Node final : WakeSet::Child {
    Node(Store& store, F&& future)
        : Child(store),
          index(store.size),
          future(std::in_place, std::move(future)) {}

    const uint32_t index;  // Unique, unless some have finished before an Add.
    Node* next_vacant = nullptr;
    std::optional<F> future;
  };

  struct Store final : WakeSet {
    std::deque<Node, PoolAllocator<Node>> nodes;  // It never moves them.
    Node* vacant = nullptr;
    uint32_t size = 0;
  };

  struct Closer {
    void operator()(Store* store) const {
      for (auto node = store->nodes.begin(); store->size > 0; ++node) {
        if (node->future.has_value()) --store->size;
        node->future.reset();
      }
      store->Close();
    }
  };

  std::unique_ptr<Store, Closer> store_;
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_FUTURE_SET_H_
