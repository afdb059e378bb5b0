#include "pollen/future/internal/block_pool.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

#include "absl/base/config.h"

namespace pollen::internal {
namespace {

// Small classes are 16n + 8 bytes, which fills a malloc chunk exactly.
constexpr size_t kSmallClasses = 65;
constexpr size_t kMaxSmallSize = 16 * (kSmallClasses - 1) + 8;
constexpr size_t kLargeStep = 512;
constexpr size_t kMaxLargeSize = size_t{64} << 10;
constexpr size_t kClasses = kSmallClasses + kMaxLargeSize / kLargeStep + 1;

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
constexpr size_t kMaxPooledSize = 0;
#else
constexpr size_t kMaxPooledSize = kMaxLargeSize;
#endif

struct SizeClass {
  size_t index;
  size_t bytes;
};

constexpr SizeClass ClassAt(size_t index) {
  return {index, index < kSmallClasses ? 16 * index + 8
                                       : (index - kSmallClasses) * kLargeStep};
}

constexpr SizeClass ClassFor(size_t size) {
  if (size <= kMaxSmallSize) [[likely]] {
    const size_t index = (size + 7) / 16;
    return {index, 16 * index + 8};
  }
  return ClassAt(kSmallClasses + (size + kLargeStep - 1) / kLargeStep);
}

struct FreeNode {
  FreeNode* next;
};

// Trivial, so that the fast paths need no initialisation check.
struct Pool {
  enum class Phase : uint8_t { kUnused, kOpen, kClosed };

  void* Pop(SizeClass size_class) {
    FreeNode* const node = lists[size_class.index];
    if (node != nullptr) {
      lists[size_class.index] = node->next;
      room += size_class.bytes;
    }
    return node;
  }

  size_t room;  // Zero unless open, which sends frees down the slow path.
  std::array<FreeNode*, kClasses> lists;
  size_t next_victim;
  Phase phase;
};

constinit thread_local Pool pool{};

struct PoolCloser {
  ~PoolCloser() {
    for (size_t index = 0; index < kClasses; ++index) {
      while (void* block = pool.Pop(ClassAt(index))) ::operator delete(block);
    }
    pool.room = 0;
    pool.phase = Pool::Phase::kClosed;
  }
};

[[gnu::noinline]] void FreeWithoutRoom(void* block) {
  ::operator delete(block);
  if (pool.phase == Pool::Phase::kUnused) {
    static thread_local const PoolCloser kCloser;
    pool.phase = Pool::Phase::kOpen;
    pool.room = kMaxPooledBytesPerThread;
    return;
  }
  // Evicting in rotation keeps a size that is no longer used from holding the
  // whole allowance.
  pool.next_victim = (pool.next_victim + 1) % kClasses;
  if (void* victim = pool.Pop(ClassAt(pool.next_victim))) {
    ::operator delete(victim);
  }
}

}  // namespace

void* AllocateBlock(size_t size) {
  if (size > kMaxPooledSize) return ::operator new(size);
  const SizeClass size_class = ClassFor(size);
  if (void* block = pool.Pop(size_class)) [[likely]] {
    return block;
  }
  return ::operator new(size_class.bytes);
}

void FreeBlock(void* block, size_t size) noexcept {
  if (size > kMaxPooledSize) return ::operator delete(block);
  const SizeClass size_class = ClassFor(size);
  if (size_class.bytes > pool.room) [[unlikely]] {
    return FreeWithoutRoom(block);
  }
  pool.room -= size_class.bytes;
  pool.lists[size_class.index] =
      ::new (block) FreeNode{pool.lists[size_class.index]};
}

size_t PooledBytes() {
  return pool.phase == Pool::Phase::kOpen ? kMaxPooledBytesPerThread - pool.room
                                          : 0;
}

}  // namespace pollen::internal
