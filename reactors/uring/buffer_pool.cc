#include "pollen/reactors/uring/buffer_pool.h"

#include <liburing.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace pollen::internal {

// It leaves bytes_ alone: touching them would make them resident.
BufferPool::BufferPool() {
  for (size_t id = kBuffers; id-- > 0;) {
    buffers_[id].pool = this;
    buffers_[id].next = std::exchange(free_, &buffers_[id]);
  }
}

BufferPool::Ptr BufferPool::Create(io_uring* ring) {
  Ptr pool(new BufferPool);
  io_uring_buf_reg registration{};
  registration.ring_addr = reinterpret_cast<uintptr_t>(pool->offers());
  registration.ring_entries = kBuffers;
  registration.bgid = kGroup;
  if (io_uring_register_buf_ring(ring, &registration, 0) != 0) return nullptr;
  pool->Refill();
  return pool;
}

void BufferPool::Refill() {
  if (offered_ >= target_) return;
  const MutexLock lock(mutex_);
  int added = 0;
  for (; offered_ < target_ && free_ != nullptr; ++offered_, --free_count_) {
    const auto id = static_cast<uint16_t>(std::exchange(free_, free_->next) -
                                          buffers_.data());
    io_uring_buf_ring_add(offers(), bytes_[id].data(), kBufferSize, id,
                          io_uring_buf_ring_mask(kBuffers), added++);
  }
  io_uring_buf_ring_advance(offers(), added);
}

void BufferPool::Grow() { target_ = std::min(target_ + 8, kBuffers); }

BufferPool::Buffer& BufferPool::Take(size_t id, size_t size) {
  --offered_;
  Buffer& buffer = buffers_[id];
  buffer.next = nullptr;
  buffer.unread = {bytes_[id].data(), size};
  return buffer;
}

void BufferPool::Return(Buffer& buffer) {
  mutex_.Lock();
  buffer.next = std::exchange(free_, &buffer);
  CountFree(1);
}

void BufferPool::Abandon() {
  mutex_.Lock();
  abandoned_ = true;
  CountFree(offered_);
}

void BufferPool::CountFree(size_t count) {
  free_count_ += count;
  const bool unused = abandoned_ && free_count_ == kBuffers;
  mutex_.Unlock();
  if (unused) delete this;
}

}  // namespace pollen::internal
