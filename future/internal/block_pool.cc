#include "pollen/future/internal/block_pool.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "absl/base/config.h"
#include "absl/base/no_destructor.h"
#include "pollen/future/internal/slabs.h"

namespace pollen::internal {
namespace {

// Small blocks come from slabs and large ones from malloc.
constexpr size_t kMaxSmallSize = 1024;
constexpr size_t kSmallClasses = kMaxSmallSize / kCacheLine;
constexpr size_t kLargeStep = 512;
constexpr size_t kMaxLargeSize = size_t{129} << 10;
constexpr size_t kClasses =
    kSmallClasses + (kMaxLargeSize - kMaxSmallSize) / kLargeStep;

// How much an overfull pool gives back at once.
constexpr ptrdiff_t kEvictionBytes = ptrdiff_t{32} << 10;

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr bool kPooling = false;
#else
constexpr bool kPooling = true;
#endif

constexpr size_t ClassOf(size_t size) {
  if (size <= kMaxSmallSize) [[likely]] {
    return (size - 1) / kCacheLine;
  }
  return kSmallClasses + (size - 1 - kMaxSmallSize) / kLargeStep;
}

constexpr ptrdiff_t BytesOf(size_t size_class) {
  return static_cast<ptrdiff_t>(
      size_class < kSmallClasses
          ? (size_class + 1) * kCacheLine
          : kMaxSmallSize + (size_class + 1 - kSmallClasses) * kLargeStep);
}

Slabs& SlabsOf(size_t size_class) {
  static absl::NoDestructor<std::array<Slabs, kSmallClasses>> slabs;
  return (*slabs)[size_class];
}

// Trivial, so that the fast paths need no initialisation check.
struct Pool {
  enum class Phase : uint8_t { kUnused, kOpen, kClosed };

  FreeBlockNode* Pop(size_t size_class) {
    FreeBlockNode* const block = lists[size_class];
    if (block != nullptr) {
      lists[size_class] = block->next;
      __builtin_prefetch(block->next, /*write=*/1);
      room += BytesOf(size_class);
    }
    return block;
  }

  ptrdiff_t
      room;  // The allowance, which is zero unless open, less what it has.
  std::array<FreeBlockNode*, kClasses> lists;
  size_t next_victim;
  Phase phase;
};

constinit thread_local Pool pool{};

// Classes give up blocks in rotation, so that a size which is no longer used
// cannot hold on to the allowance.
void EvictUntil(ptrdiff_t room) {
  while (pool.room < room) {
    const size_t victim = pool.next_victim = (pool.next_victim + 1) % kClasses;
    FreeBlockNode* evicted = nullptr;
    while (pool.room < room && pool.lists[victim] != nullptr) {
      FreeBlockNode* const block = pool.Pop(victim);
      if (victim < kSmallClasses) {
        block->next = std::exchange(evicted, block);
      } else {
        ::operator delete(block);
      }
    }
    if (evicted != nullptr) SlabsOf(victim).GiveBack(evicted);
  }
}

struct PoolOpener {
  PoolOpener() {
    pool.phase = Pool::Phase::kOpen;
    pool.room += kMaxPooledBytesPerThread;
  }
  ~PoolOpener() {
    pool.phase = Pool::Phase::kClosed;
    pool.room -= kMaxPooledBytesPerThread;
    EvictUntil(0);
  }
};

[[gnu::noinline]] void MakeRoom() {
  if (pool.phase == Pool::Phase::kUnused) {
    static thread_local const PoolOpener kOpener;
  } else {
    EvictUntil(pool.phase == Pool::Phase::kOpen ? kEvictionBytes : 0);
  }
}

[[gnu::noinline]] void* AllocateFresh(size_t size_class) {
  if (size_class >= kSmallClasses) return ::operator new(BytesOf(size_class));
  const Batch batch = SlabsOf(size_class).Take(BytesOf(size_class));
  pool.lists[size_class] = batch.first->next;
  pool.room -= static_cast<ptrdiff_t>(batch.count - 1) * BytesOf(size_class);
  if (pool.room < 0) MakeRoom();
  return batch.first;
}

}  // namespace

void* AllocateBlock(size_t size) {
  if (!kPooling || size > kMaxLargeSize) return ::operator new(size);
  const size_t size_class = ClassOf(size);
  if (void* block = pool.Pop(size_class)) [[likely]] {
    return block;
  }
  return AllocateFresh(size_class);
}

void FreeBlock(void* block, size_t size) noexcept {
  if (!kPooling || size > kMaxLargeSize) return ::operator delete(block);
  const size_t size_class = ClassOf(size);
  pool.lists[size_class] = ::new (block) FreeBlockNode{pool.lists[size_class]};
  pool.room -= BytesOf(size_class);
  if (pool.room < 0) [[unlikely]] {
    MakeRoom();
  }
}

ptrdiff_t PooledBytes() {
  const bool open = pool.phase == Pool::Phase::kOpen;
  return (open ? kMaxPooledBytesPerThread : 0) - pool.room;
}

}  // namespace pollen::internal
