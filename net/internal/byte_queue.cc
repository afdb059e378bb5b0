#include "pollen/net/internal/byte_queue.h"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

namespace pollen::internal {

ByteQueue::ByteQueue(size_t usual_capacity)
    : usual_capacity_(std::max<size_t>(usual_capacity, 1)) {}

ByteQueue::ByteQueue(ByteQueue&& other) noexcept : usual_capacity_(0) {
  *this = std::move(other);
}

ByteQueue& ByteQueue::operator=(ByteQueue&& other) noexcept {
  usual_capacity_ = other.usual_capacity_;
  bytes_ = std::move(other.bytes_);
  capacity_ = std::exchange(other.capacity_, 0);
  begin_ = std::exchange(other.begin_, 0);
  end_ = std::exchange(other.end_, 0);
  return *this;
}

std::span<char> ByteQueue::MakeRoom() {
  const std::string_view held = view();
  const bool oversized =
      capacity_ > usual_capacity_ && held.size() <= capacity_ / 4;
  if (!held.empty() && !oversized && room().size() > capacity_ / 4) {
    return room();
  }

  if (oversized || capacity_ == 0 || held.size() > capacity_ / 2) {
    Reallocate(std::max(usual_capacity_, 2 * held.size()));
  } else if (begin_ > 0) {
    std::ranges::copy(held, bytes_.get());
    begin_ = 0;
    end_ = held.size();
  }
  return room();
}

void ByteQueue::PushFront(std::string_view bytes) {
  CheckNotLent();
  if (bytes.size() > begin_) {
    return Reallocate(std::max(usual_capacity_, bytes.size() + view().size()),
                      bytes);
  }
  begin_ -= bytes.size();
  // They may be the very bytes that were popped.
  std::string_view::traits_type::move(bytes_.get() + begin_, bytes.data(),
                                      bytes.size());
}

void ByteQueue::Reallocate(size_t capacity, std::string_view first) {
  // NOLINTNEXTLINE(*-avoid-c-arrays)
  auto bytes = std::make_unique_for_overwrite<char[]>(capacity);
  std::ranges::copy(view(), std::ranges::copy(first, bytes.get()).out);
  end_ = first.size() + view().size();
  begin_ = 0;
  bytes_ = std::move(bytes);
  capacity_ = capacity;
}

}  // namespace pollen::internal
