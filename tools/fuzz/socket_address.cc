// An address must survive being written and read again, and an error must be
// short and printable whatever the text was.

#include "pollen/net/socket_address.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/log/absl_check.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"

namespace {

using pollen::SocketAddress;

void Check(const absl::StatusOr<SocketAddress>& address) {
  if (!address.ok()) {
    const std::string_view message = address.status().message();
    ABSL_CHECK(absl::IsInvalidArgument(address.status()));
    ABSL_CHECK(message.size() < 1200);
    ABSL_CHECK(std::ranges::all_of(message, absl::ascii_isprint));
    return;
  }
  ABSL_CHECK(SocketAddress::Parse(address->ToString()).value() == *address);
  ABSL_CHECK(SocketAddress::Parse(address->host(), address->port()).value() ==
             *address);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  Check(SocketAddress::Parse(text));
  Check(SocketAddress::Parse(text, 80));
  Check(SocketAddress::Parse(text, size % 2 == 0 ? -1 : 65536));
  return 0;
}
