// Bytes in one piece, added at the back and taken from the front. It allocates
// on first use, grows with what it holds, and shrinks again. Not thread-safe.

#ifndef POLLEN_NET_INTERNAL_BYTE_QUEUE_H_
#define POLLEN_NET_INTERNAL_BYTE_QUEUE_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>

#include "pollen/future/internal/misuse.h"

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

  void PushFront(std::string_view bytes);

  // Marks the room as the target of a pending read, for as long as it lives.
  struct Unmark {
    void operator()(bool* lent) const { *lent = false; }
  };
  using Loan = std::unique_ptr<bool, Unmark>;
  Loan Lend() { return Loan(&(lent_ = true)); }
  void CheckNotLent() const {
    if (lent_) {
      Misuse(
          "a BufReader was read while another read was pending. Finish or drop "
          "that one first.");
    }
  }

  // Gives room(), now at least a quarter of the capacity. Amortised O(1) a
  // byte.
  std::span<char> MakeRoom();

 private:
  // Moves `first`, then what it holds, to a new block.
  void Reallocate(size_t capacity, std::string_view first = {});

  size_t usual_capacity_;
  std::unique_ptr<char[]> bytes_;  // NOLINT(*-avoid-c-arrays): not zeroed.
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
  bool lent_ = false;
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_INTERNAL_BYTE_QUEUE_H_
