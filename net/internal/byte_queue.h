// Bytes in one piece, added at the back and taken from the front. It allocates
// on first use, grows with what it holds, and shrinks again. Not thread-safe.

#ifndef POLLEN_NET_INTERNAL_BYTE_QUEUE_H_
#define POLLEN_NET_INTERNAL_BYTE_QUEUE_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

namespace pollen::internal {

class ByteQueue {
 public:
  explicit ByteQueue(size_t usual_capacity);
  ByteQueue(ByteQueue&& other) noexcept;
  ByteQueue& operator=(ByteQueue&& other) noexcept;

  size_t usual_capacity() const { return usual_capacity_; }
  std::string_view view() const {
    return {bytes_.get() + begin_, end_ - begin_};
  }
  bool empty() const { return begin_ == end_; }

  // The bytes stay where they are until MakeRoom.
  void Pop(size_t count) { begin_ += count; }

  // Write to the front of the room, then Push.
  std::span<char> room() { return {bytes_.get() + end_, capacity_ - end_}; }
  void Push(size_t count) { end_ += count; }

  // Gives room(), now at least a quarter of the capacity. Amortised O(1) a
  // byte.
  std::span<char> MakeRoom();

 private:
  size_t usual_capacity_;
  std::unique_ptr<char[]> bytes_;  // NOLINT(*-avoid-c-arrays): not zeroed.
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_INTERNAL_BYTE_QUEUE_H_
