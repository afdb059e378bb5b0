// Small blocks, carved from slabs so that no two share a cache line. Tasks that
// were spawned together end up on different workers, and sharing lines made two
// workers no faster than one. An aligned malloc for each block is too slow.
//
// Thread-safe. Blocks move in batches, and a slab goes back to malloc as soon
// as all of its blocks have come back.

#ifndef POLLEN_FUTURE_INTERNAL_SLABS_H_
#define POLLEN_FUTURE_INTERNAL_SLABS_H_

#include <cstddef>

#include "absl/base/thread_annotations.h"
#include "pollen/future/internal/list.h"
#include "pollen/future/internal/mutex.h"

namespace pollen::internal {

inline constexpr size_t kCacheLine = 64;

struct FreeBlockNode {
  FreeBlockNode* next;
};

struct Batch {
  FreeBlockNode* first = nullptr;  // The last one's `next` is null.
  size_t count = 0;
};

// The slabs of one block size, which is a multiple of kCacheLine.
class alignas(kCacheLine) Slabs {
 public:
  // All the free blocks of one slab; at least one.
  Batch Take(size_t block_size);

  void GiveBack(FreeBlockNode* first);

 private:
  struct Slab;

  Mutex mutex_;
  List<Slab> with_free_blocks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_SLABS_H_
