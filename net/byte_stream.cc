#include "pollen/net/byte_stream.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace pollen::internal {

absl::Status WroteNothing() {
  return absl::InternalError(
      "a Write took no bytes; it must take some, wait, or give an error");
}

absl::Status OverLimit(std::string_view what, size_t limit) {
  return absl::ResourceExhaustedError(
      absl::StrCat(what, " is longer than the limit of ", limit, " bytes"));
}

std::span<char> RoomAfter(std::string& text, size_t used, size_t limit) {
  // Resizing writes zeros, so it goes by steps; the capacity doubles by itself.
  constexpr size_t kLeastStep = size_t{4} << 10;
  constexpr size_t kLargestStep = size_t{1} << 20;
  if (used == text.size()) {
    const size_t step = std::clamp(used, kLeastStep, kLargestStep);
    text.resize(used + std::min(step - 1, limit - used) + 1);
  }
  return std::span(text).subspan(used);
}

}  // namespace pollen::internal
