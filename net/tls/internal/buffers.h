// The pooled buffers of a TLS connection. Not thread-safe.

#ifndef POLLEN_NET_TLS_INTERNAL_BUFFERS_H_
#define POLLEN_NET_TLS_INTERNAL_BUFFERS_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

#include "pollen/future/internal/block_pool.h"
#include "pollen/reactors/chunk.h"

namespace pollen::internal {

// Room for one read, to be lent as a Chunk.
struct ChunkBuffer final : Chunk::Loan, Pooled {
  static std::unique_ptr<ChunkBuffer> New() {
    return std::make_unique_for_overwrite<ChunkBuffer>();
  }

  static Chunk Lend(std::unique_ptr<ChunkBuffer> buffer, size_t count) {
    if (count == 0) return {};
    const std::string_view filled(buffer->bytes.data(), count);
    return {filled, *buffer.release()};
  }

  void Return() noexcept override { delete this; }

  std::array<char, size_t{32} << 10> bytes;
};

// Records on their way out. Unlike a ByteQueue, it frees its memory with its
// last byte.
class SendBuffer {
 public:
  SendBuffer() = default;
  SendBuffer(const SendBuffer&) = delete;
  SendBuffer& operator=(const SendBuffer&) = delete;
  ~SendBuffer() {
    if (block_.bytes != nullptr) FreeBlock(block_.bytes, block_.capacity);
  }

  size_t size() const { return block_.end - block_.begin; }
  bool empty() const { return size() == 0; }
  std::string_view view() const {
    return {block_.bytes + block_.begin, size()};
  }

  void swap(SendBuffer& other) noexcept { std::swap(block_, other.block_); }
  void Clear() { SendBuffer().swap(*this); }

  // Makes room for `count` more bytes.
  void Reserve(size_t count) {
    if (count <= block_.capacity - block_.end) return;
    SendBuffer larger;
    Block& block = larger.block_;
    block.capacity = size() + std::max(count, size());
    block.bytes = static_cast<char*>(AllocateBlock(block.capacity));
    block.end = view().copy(block.bytes, size());
    swap(larger);
  }

  void Append(std::string_view bytes) {
    Reserve(bytes.size());
    block_.end += bytes.copy(block_.bytes + block_.end, bytes.size());
  }

  void Pop(size_t count) {
    block_.begin += count;
    if (empty()) Clear();
  }

 private:
  struct Block {
    char* bytes = nullptr;
    size_t capacity = 0;
    size_t begin = 0;
    size_t end = 0;
  };

  Block block_;
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_TLS_INTERNAL_BUFFERS_H_
