// What the sending and receiving ends of every kind of channel share.

#ifndef POLLEN_FUTURE_SYNC_INTERNAL_ENDS_H_
#define POLLEN_FUTURE_SYNC_INTERNAL_ENDS_H_

#include <cstddef>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "pollen/future/internal/block_pool.h"

namespace pollen::internal {

// Made once, so that a failed Try allocates nothing.
absl::Status ChannelClosedError();
absl::Status ChannelFullError();

// Stops with a message if `capacity` is zero or came from a negative number.
size_t CheckedCapacity(size_t capacity);

[[noreturn, gnu::cold]] void UsedEmptyEnd() noexcept;

template <typename Pointer>
auto& StateOf(const Pointer& end) {
  if (end == nullptr) [[unlikely]] {
    UsedEmptyEnd();
  }
  return *end;
}

// A pointer with a count of its own. Its last copy calls `kOnLast`.
template <auto kOnLast, typename State>
std::shared_ptr<State> MakeEnd(std::shared_ptr<State> state) {
  State* const raw = state.get();
  // Moved out, since weak pointers keep the deleter itself.
  auto on_last = [state = std::move(state)](State* /*raw*/) mutable {
    ((*std::exchange(state, nullptr)).*kOnLast)();
  };
  return {raw, std::move(on_last), PoolAllocator<State>()};
}

}  // namespace pollen::internal

#endif  // POLLEN_FUTURE_SYNC_INTERNAL_ENDS_H_
