// The buffers that one ring receives into.
//
// Threads: any thread may return a buffer. The rest is for whoever holds the
// ring. Lifetime: drop the Ptr only when no receive is in flight; the memory
// then lasts until every buffer has been returned.

#ifndef POLLEN_REACTORS_URING_BUFFER_POOL_H_
#define POLLEN_REACTORS_URING_BUFFER_POOL_H_

#include <liburing.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/base/thread_annotations.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/reactors/chunk.h"

namespace pollen::internal {

class BufferPool {
 public:
  static constexpr uint16_t kGroup = 0;
  // An odd number of cache lines, so that buffers do not share cache sets.
  static constexpr size_t kBufferSize = (size_t{16} << 10) + 64;

  struct Buffer final : Chunk::Loan {
    void Return() noexcept override { pool->Return(*this); }

    BufferPool* pool = nullptr;
    Buffer* next = nullptr;  // In a socket's queue, or among the free.
    std::string_view unread;
  };

  struct Abandoner {
    void operator()(BufferPool* pool) const { pool->Abandon(); }
  };
  using Ptr = std::unique_ptr<BufferPool, Abandoner>;

  // Null if the kernel refuses.
  static Ptr Create(io_uring* ring);

  // Offers returned buffers to the kernel again.
  void Refill();
  bool has_offer() const { return offered_ > 0; }

  // The kernel ran out: offer more from now on. The offer starts small so that
  // the buffers in use stay in cache, and the rest stay untouched.
  void Grow();

  // The kernel has put `size` bytes in the buffer that `id` names.
  Buffer& Take(size_t id, size_t size);

 private:
  static constexpr size_t kBuffers = 512;
  static constexpr size_t kLargestPage = size_t{64} << 10;

  BufferPool();
  ~BufferPool() = default;

  io_uring_buf_ring* offers() {
    return reinterpret_cast<io_uring_buf_ring*>(offer_storage_.data());
  }
  void Return(Buffer& buffer);
  void Abandon();
  void CountFree(size_t count) ABSL_UNLOCK_FUNCTION(mutex_);

  // Ours rather than liburing's, which could free it only on the ring's thread.
  alignas(kLargestPage) std::array<io_uring_buf, kBuffers> offer_storage_{};
  size_t offered_ = 0;
  size_t target_ = 32;
  std::array<Buffer, kBuffers> buffers_;

  Mutex mutex_;
  Buffer* free_ ABSL_GUARDED_BY(mutex_) = nullptr;
  size_t free_count_ ABSL_GUARDED_BY(mutex_) = kBuffers;
  bool abandoned_ ABSL_GUARDED_BY(mutex_) = false;

  alignas(64) std::array<std::array<char, kBufferSize>, kBuffers> bytes_;
};

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_URING_BUFFER_POOL_H_
