#include "pollen/reactors/internal/timer_wheel.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace pollen::internal {

void TimerWheel::Insert(Entry& entry) {
  const Instant deadline = std::max(entry.deadline, base_);
  const auto digits = static_cast<uint64_t>(deadline.nanoseconds());
  const uint64_t differing =
      digits ^ static_cast<uint64_t>(base_.nanoseconds());
  const size_t level = (std::bit_width(differing | 1) - 1) / kDigitBits;
  const size_t digit = (digits >> (level * kDigitBits)) % kSlotsPerLevel;

  entry.slot = static_cast<uint16_t>(level * kSlotsPerLevel + digit);
  Slot& slot = slots_[entry.slot];
  slot.earliest =
      slot.entries.empty() ? deadline : std::min(slot.earliest, deadline);
  slot.entries.PushBack(entry);
  occupied_slots_[level] |= uint64_t{1} << digit;
  occupied_levels_ |= uint32_t{1} << level;
}

void TimerWheel::Remove(Entry& entry) {
  entry.Unlink();
  if (!slots_[entry.slot].entries.empty()) return;
  const size_t level = entry.slot / kSlotsPerLevel;
  occupied_slots_[level] &= ~(uint64_t{1} << (entry.slot % kSlotsPerLevel));
  if (occupied_slots_[level] == 0) occupied_levels_ &= ~(uint32_t{1} << level);
}

Instant TimerWheel::NextDeadline() const {
  return occupied_levels_ == 0 ? Instant::Max() : slots_[FirstSlot()].earliest;
}

TimerWheel::Entry* TimerWheel::PopDue(Instant now) {
  while (occupied_levels_ != 0) {
    const size_t index = FirstSlot();
    Slot& slot = slots_[index];
    if (slot.earliest > now) break;
    base_ = slot.earliest;
    if (index < kSlotsPerLevel) {  // One nanosecond wide.
      Entry* const due = slot.entries.front();
      Remove(*due);
      return due;
    }
    // They now share this level's digit with the base, so each moves down.
    while (Entry* entry = slot.entries.front()) {
      Remove(*entry);
      Insert(*entry);
    }
  }
  return nullptr;
}

size_t TimerWheel::FirstSlot() const {
  const size_t level = std::countr_zero(occupied_levels_);
  return level * kSlotsPerLevel + std::countr_zero(occupied_slots_[level]);
}

}  // namespace pollen::internal
