#include "pollen/net/internal/scans.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace pollen::internal {
namespace {

std::string Take(ByteQueue& buffer, size_t count) {
  std::string taken(buffer.view().substr(0, count));
  buffer.Pop(count);
  return taken;
}

Poll<absl::Status> TooFew(const ByteQueue& buffer, size_t wanted, bool at_end) {
  if (!at_end) return Pending();
  return Ready(absl::OutOfRangeError(absl::StrCat("the stream ended after ",
                                                  buffer.view().size(), " of ",
                                                  wanted, " bytes")));
}

}  // namespace

Poll<UntilScan::Output> UntilScan::operator()(ByteQueue& buffer, bool at_end) {
  if (delimiter.empty()) {
    return Ready(absl::InvalidArgumentError("ReadUntil's delimiter is empty"));
  }
  const std::string_view held = buffer.view();
  const size_t found = held.find(delimiter, seen);
  // The last bytes may be the start of a delimiter.
  seen = held.size() - std::min(held.size(), delimiter.size() - 1);
  const bool whole = found != held.npos;
  const size_t least = whole ? found : at_end ? held.size() : seen;
  if (least > limit) {
    return Ready(OverLimit(
        absl::StrCat("the text before \"", absl::CHexEscape(delimiter), "\""),
        limit));
  }
  if (!whole && !at_end) return Pending();
  return Poll<Output>(
      std::in_place,
      Take(buffer, whole ? found + delimiter.size() : held.size()));
}

Poll<ExactScan::Output> ExactScan::operator()(ByteQueue& buffer,
                                              bool at_end) const {
  if (buffer.view().size() < size) return TooFew(buffer, size, at_end);
  return Poll<Output>(std::in_place, Take(buffer, size));
}

Poll<absl::Status> ExactIntoScan::operator()(ByteQueue& buffer,
                                             bool at_end) const {
  if (buffer.view().size() < target.size()) {
    return TooFew(buffer, target.size(), at_end);
  }
  buffer.Pop(buffer.view().copy(target.data(), target.size()));
  return Ready(absl::OkStatus());
}

}  // namespace pollen::internal
