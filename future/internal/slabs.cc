#include "pollen/future/internal/slabs.h"

#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

namespace pollen::internal {
namespace {

// A slab is aligned to this, so that a block can find it. It is a line short,
// which leaves room for malloc's header before the next one.
constexpr size_t kSlabAlignment = size_t{32} << 10;
constexpr size_t kSlabSize = kSlabAlignment - kCacheLine;

}  // namespace

// The first line of a slab.
struct Slabs::Slab : ListNode {
  static Slab& Of(FreeBlockNode* block) {
    const size_t offset = reinterpret_cast<uintptr_t>(block) % kSlabAlignment;
    return *reinterpret_cast<Slab*>(reinterpret_cast<char*>(block) - offset);
  }

  Batch free;
  size_t capacity = 0;
};

Batch Slabs::Take(size_t block_size) {
  {
    const MutexLock lock(mutex_);
    if (Slab* slab = with_free_blocks_.PopFront()) {
      return std::exchange(slab->free, {});
    }
  }
  char* const memory = static_cast<char*>(
      ::operator new(kSlabSize, std::align_val_t{kSlabAlignment}));
  auto* const slab = ::new (memory) Slab;
  slab->capacity = (kSlabSize - kCacheLine) / block_size;
  Batch batch{.count = slab->capacity};
  for (size_t i = batch.count; i-- > 0;) {
    batch.first =
        ::new (memory + kCacheLine + i * block_size) FreeBlockNode{batch.first};
  }
  return batch;
}

void Slabs::GiveBack(FreeBlockNode* first) {
  const MutexLock lock(mutex_);
  while (first != nullptr) {
    FreeBlockNode* const block = std::exchange(first, first->next);
    Slab& slab = Slab::Of(block);
    block->next = std::exchange(slab.free.first, block);
    if (++slab.free.count == 1) with_free_blocks_.PushBack(slab);
    if (slab.free.count == slab.capacity) {
      slab.Unlink();
      ::operator delete(&slab, std::align_val_t{kSlabAlignment});
    }
  }
}

}  // namespace pollen::internal
