// Parser: finds requests in the Redis protocol, in place.
//
// A request is an array of strings ("*2\r\n$3\r\nGET\r\n$1\r\nk\r\n") or a line
// of words ("GET k\n"). Time is linear in the input however it is split, and
// nothing is allocated for a size that is only claimed. Not thread-safe.

#ifndef POLLEN_EXAMPLES_KV_PARSER_H_
#define POLLEN_EXAMPLES_KV_PARSER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kv {

inline constexpr int64_t kMaxValue = int64_t{64} << 20;
inline constexpr int64_t kMaxArguments = int64_t{1} << 20;
inline constexpr size_t kMaxRequest = size_t{96} << 20;
inline constexpr size_t kMaxLine = size_t{64} << 10;

using Arguments = std::span<const std::string_view>;

// As strict as Redis: no plus sign, white space or leading zero.
std::optional<int64_t> ParseInteger(std::string_view text);

class Parser {
 public:
  enum Result { kRequest, kIncomplete, kMalformed };

  // Looks at the front of `input`. After kIncomplete, pass the same bytes again
  // with more behind them. After kMalformed, the stream cannot be read further.
  Result Parse(std::string_view input);

  // After kRequest: its length, and its words, which may be none. They last as
  // long as the input does, and until the next Parse.
  size_t size() const { return size_; }
  Arguments arguments() const { return arguments_; }

  // After kMalformed.
  const std::string& error() const { return error_; }

 private:
  Result ParseArray(std::string_view input);
  Result ParseLine(std::string_view input);
  Result Finish();
  Result Fail(std::string_view error);

  size_t checked_ = 0;   // Bytes of this request that need no second look.
  int64_t missing_ = 0;  // Strings of this array that come after those.
  size_t size_ = 0;
  std::vector<std::string_view> arguments_;
  std::vector<char> words_;  // A line's, without quotes and escapes.
  std::string error_;
};

}  // namespace kv

#endif  // POLLEN_EXAMPLES_KV_PARSER_H_
