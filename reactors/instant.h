// Instant: a point on a monotonic clock, to the nanosecond. A plain value.
//
// Arithmetic saturates, so an infinite or huge duration gives Instant::Max(),
// which means "never".

#ifndef POLLEN_REACTORS_INSTANT_H_
#define POLLEN_REACTORS_INSTANT_H_

#include <compare>
#include <cstdint>
#include <limits>

#include "absl/time/time.h"

namespace pollen {

class Instant {
 public:
  // The clock's origin, which is arbitrary and has passed.
  constexpr Instant() = default;

  static constexpr Instant FromNanoseconds(int64_t since_origin) {
    return Instant(since_origin);
  }
  static constexpr Instant Min() {
    return Instant(std::numeric_limits<int64_t>::min());
  }
  static constexpr Instant Max() {
    return Instant(std::numeric_limits<int64_t>::max());
  }

  constexpr int64_t nanoseconds() const { return nanoseconds_; }

  constexpr Instant PlusNanoseconds(int64_t offset) const {
    if (*this == Max()) return Max();
    int64_t sum = 0;
    if (__builtin_add_overflow(nanoseconds_, offset, &sum)) {
      return offset > 0 ? Max() : Min();
    }
    return Instant(sum);
  }

  friend constexpr auto operator<=>(Instant, Instant) = default;

  friend Instant operator+(Instant instant, absl::Duration offset) {
    return instant.PlusNanoseconds(absl::ToInt64Nanoseconds(offset));
  }
  friend Instant operator-(Instant instant, absl::Duration offset) {
    return instant + -offset;
  }
  friend absl::Duration operator-(Instant later, Instant earlier) {
    return later.SinceOrigin() - earlier.SinceOrigin();
  }
  Instant& operator+=(absl::Duration offset) { return *this = *this + offset; }

 private:
  constexpr explicit Instant(int64_t nanoseconds) : nanoseconds_(nanoseconds) {}

  absl::Duration SinceOrigin() const {
    return *this == Max() ? absl::InfiniteDuration()
                          : absl::Nanoseconds(nanoseconds_);
  }

  int64_t nanoseconds_ = 0;
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_INSTANT_H_
