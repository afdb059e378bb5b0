#include "pollen/reactors/errno_status.h"

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace pollen {
namespace {

constexpr std::string_view kErrnoPayload = "pollen.errno";

}  // namespace

absl::Status ErrnoStatus(int error, std::string_view operation) {
  absl::Status status(
      error == EPIPE || error == ETIMEDOUT ? absl::StatusCode::kUnavailable
                                           : absl::ErrnoToStatusCode(error),
      absl::StrCat(operation, ": ", std::generic_category().message(error)));
  status.SetPayload(kErrnoPayload, absl::Cord(absl::AlphaNum(error).Piece()));
  return status;
}

int ErrnoOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kErrnoPayload);
  int error = 0;
  return payload.has_value() && absl::SimpleAtoi(std::string(*payload), &error)
             ? error
             : 0;
}

}  // namespace pollen
