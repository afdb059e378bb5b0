#include "pollen/future/wake_list.h"

#include <array>
#include <cstddef>
#include <memory>
#include <utility>

#include "pollen/future/internal/block_pool.h"

namespace pollen {

struct WakeList::Block : internal::Pooled {
  Block* next = this;
  size_t size = 0;
  std::array<Wakeable*, 62> targets;
};

void WakeList::AddMore(Waker waker) {
  if (!waker) return;
  if (last_block_ == nullptr) {
    last_block_ = new Block;
  } else if (last_block_->size == last_block_->targets.size()) {
    auto* const block = new Block;
    block->next = std::exchange(last_block_->next, block);
    last_block_ = block;
  }
  last_block_->targets[last_block_->size++] = waker.Leak();
}

void WakeList::WakeMore() {
  Block* next =
      std::exchange(std::exchange(last_block_, nullptr)->next, nullptr);
  while (next != nullptr) {
    const std::unique_ptr<Block> block(std::exchange(next, next->next));
    for (size_t i = 0; i < block->size; ++i) {
      block->targets[i]->WakeAndRelease();
    }
  }
}

}  // namespace pollen
