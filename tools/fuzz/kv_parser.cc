// However its input is split, the parser must find the same requests.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/absl_check.h"
#include "absl/strings/str_cat.h"
#include "pollen/examples/kv/parser.h"

namespace {

struct Parsed {
  std::string requests;  // Written out again, as arrays.
  size_t consumed = 0;
  std::string error;

  bool operator==(const Parsed&) const = default;
};

// The bytes arrive `step` at a time, and move to a new buffer of the exact size
// each time, so that ASan sees a stale view or a look beyond the end.
Parsed Parse(std::string_view input, size_t step) {
  kv::Parser parser;
  Parsed parsed;
  for (size_t arrived = 0; arrived < input.size();) {
    arrived = std::min(arrived + step, input.size());
    const std::vector<char> buffer(input.data() + parsed.consumed,
                                   input.data() + arrived);
    std::string_view rest(buffer.data(), buffer.size());
    kv::Parser::Result result;
    while ((result = parser.Parse(rest)) == kv::Parser::kRequest) {
      ABSL_CHECK(parser.size() > 0 && parser.size() <= rest.size());
      absl::StrAppend(&parsed.requests, "*", parser.arguments().size(), "\r\n");
      for (const std::string_view word : parser.arguments()) {
        // Abseil is prebuilt, so ASan would not see its reads.
        absl::StrAppend(&parsed.requests, "$", word.size(), "\r\n",
                        std::string(word), "\r\n");
      }
      parsed.consumed += parser.size();
      rest.remove_prefix(parser.size());
    }
    if (result == kv::Parser::kMalformed) {
      parsed.error = parser.error();
      break;
    }
  }
  return parsed;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view input(reinterpret_cast<const char*>(data), size);
  const Parsed whole = Parse(input, size);
  ABSL_CHECK(Parse(input, 1) == whole);
  ABSL_CHECK(Parse(input, 2 + size % 13) == whole);

  const Parsed again = Parse(whole.requests, whole.requests.size());
  ABSL_CHECK(again.requests == whole.requests && again.error.empty());
  return 0;
}
