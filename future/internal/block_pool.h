// Per-thread free lists for coroutine frames, tasks and read buffers.
//
// A block may be freed on any thread. Each thread keeps a bounded number of
// bytes, and returns them when it exits. Under AddressSanitizer nothing is
// kept, so that a use after free is seen.

#ifndef POLLEN_FUTURE_INTERNAL_BLOCK_POOL_H_
#define POLLEN_FUTURE_INTERNAL_BLOCK_POOL_H_

#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace pollen::internal {

inline constexpr ptrdiff_t kMaxPooledBytesPerThread = ptrdiff_t{2} << 20;

// `size` is not zero. Never inlined: a coroutine must not cache a
// thread-local's address across a suspension, after which it may be on another
// thread.
[[gnu::noinline, gnu::returns_nonnull]] void* AllocateBlock(size_t size);
[[gnu::noinline]] void FreeBlock(void* block, size_t size) noexcept;

// What the calling thread's lists hold now.
ptrdiff_t PooledBytes();

// A base that makes `new` and `delete` use the pool.
struct Pooled {
  static void* operator new(size_t size) { return AllocateBlock(size); }
  static void operator delete(void* block, size_t size) noexcept {
    FreeBlock(block, size);
  }

  static void* operator new(size_t size, std::align_val_t alignment) {
    return ::operator new(size, alignment);
  }
  static void operator delete(void* block,
                              std::align_val_t alignment) noexcept {
    ::operator delete(block, alignment);
  }
};

// The same for standard containers.
template <typename T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <typename U>
  PoolAllocator(PoolAllocator<U> /*other*/) {}  // NOLINT(*-explicit-*)
  bool operator==(const PoolAllocator&) const = default;

  T* allocate(size_t count) {
    if (kOverAligned) return std::allocator<T>().allocate(count);
    return static_cast<T*>(AllocateBlock(count * sizeof(T)));
  }
  void deallocate(T* block, size_t count) {
    if (kOverAligned) return std::allocator<T>().deallocate(block, count);
    FreeBlock(static_cast<void*>(block), count * sizeof(T));
  }

 private:
  static constexpr bool kOverAligned = alignof(T) > alignof(std::max_align_t);
};

template <typename T, typename... Args>
std::shared_ptr<T> MakePooledShared(Args&&... args) {
  return std::allocate_shared<T>(PoolAllocator<T>(),
                                 std::forward<Args>(args)...);
}

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_INTERNAL_BLOCK_POOL_H_
