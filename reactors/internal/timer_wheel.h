// A hierarchical wheel of deadlines, exact to the nanosecond. Not thread-safe.
//
// Insert and Remove are O(1). A deadline is filed under the highest base-64
// digit in which it differs from `base_`, so the lowest occupied slot always
// holds the earliest. When that slot's time comes, its entries are filed again
// one or more levels down. They come out in order, ties first in, first out.

#ifndef POLLEN_REACTORS_INTERNAL_TIMER_WHEEL_H_
#define POLLEN_REACTORS_INTERNAL_TIMER_WHEEL_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "pollen/future/internal/list.h"
#include "pollen/reactors/instant.h"

namespace pollen::internal {

class TimerWheel {
 public:
  struct Entry : ListNode {
    Instant deadline;
    uint16_t slot = 0;
  };

  void Insert(Entry& entry);
  void Remove(Entry& entry);

  // No entry is due before this. It is the earliest deadline, unless that entry
  // has been removed. Instant::Max() if there is none.
  Instant NextDeadline() const;

  // Removes and returns the earliest entry that is due at `now`, or null.
  Entry* PopDue(Instant now);

 private:
  static constexpr size_t kDigitBits = 6;
  static constexpr size_t kSlotsPerLevel = size_t{1} << kDigitBits;
  static constexpr size_t kLevels = 11;

  struct Slot {
    List<Entry> entries;
    Instant earliest;  // Of all that were inserted since it was last empty.
  };

  size_t FirstSlot() const;

  Instant base_;  // At or before every slot's `earliest`.
  uint32_t occupied_levels_ = 0;
  std::array<uint64_t, kLevels> occupied_slots_{};
  std::array<Slot, kLevels * kSlotsPerLevel> slots_;
};

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_INTERNAL_TIMER_WHEEL_H_
