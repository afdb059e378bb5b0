#include "pollen/examples/kv/parser.h"

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace kv {
namespace {

// A line such as "$5\r\n".
struct Header {
  size_t size = 0;                               // Zero if it is incomplete.
  std::optional<int64_t> number = std::nullopt;  // Empty if it is malformed.
};

[[gnu::always_inline]] inline Header ParseHeader(std::string_view input) {
  constexpr size_t kLongest = sizeof "*-9223372036854775808\r";
  for (size_t i = 1; i < input.size(); ++i) {
    if (input[i] == '\n' && input[i - 1] == '\r') {
      return {.size = i + 1, .number = ParseInteger(input.substr(1, i - 2))};
    }
    if (input[i] == '\n' || i == kLongest) return {.size = i + 1};
  }
  return {};
}

char Take(std::string_view& text) {
  const char first = text.front();
  text.remove_prefix(1);
  return first;
}

// Takes what follows a backslash between double quotes.
char TakeEscape(std::string_view& text) {
  const char name = Take(text);
  if (name == 'x' && text.size() >= 2 && absl::ascii_isxdigit(text[0]) &&
      absl::ascii_isxdigit(text[1])) {
    uint8_t byte = 0;
    std::from_chars(&text[0], &text[1] + 1, byte, 16);
    text.remove_prefix(2);
    return static_cast<char>(byte);
  }
  const size_t known = std::string_view("nrtba").find(name);
  return known == std::string_view::npos ? name : "\n\r\t\b\a"[known];
}

// Moves a word from `line` to `out`. False if its quotes are unbalanced.
bool TakeWord(std::string_view& line, std::vector<char>& out) {
  char quote = 0;
  while (!line.empty()) {
    const char next = Take(line);
    if (quote == 0 && (next == ' ' || next == '\t' || next == '\r')) break;
    if (quote == 0 && (next == '"' || next == '\'')) {
      quote = next;
    } else if (quote != 0 && next == quote) {
      return line.empty() || absl::ascii_isspace(line.front());
    } else if (quote == '"' && next == '\\' && !line.empty()) {
      out.push_back(TakeEscape(line));
    } else if (quote == '\'' && next == '\\' && line.starts_with('\'')) {
      out.push_back(Take(line));
    } else {
      out.push_back(next);
    }
  }
  return quote == 0;
}

}  // namespace

std::optional<int64_t> ParseInteger(std::string_view text) {
  if (text.size() > 1 && text[text[0] == '-' ? 1 : 0] == '0') {
    return std::nullopt;
  }
  int64_t number = 0;
  const char* const end = text.data() + text.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it has an end.
  const std::from_chars_result read = std::from_chars(text.data(), end, number);
  if (read.ec != std::errc() || read.ptr != end) return std::nullopt;
  return number;
}

Parser::Result Parser::Parse(std::string_view input) {
  arguments_.clear();
  if (arguments_.capacity() > 1024) arguments_.shrink_to_fit();
  if (input.empty()) return kIncomplete;
  if (input.front() != '*') return ParseLine(input);

  const bool resumed = checked_ > 0;
  const Result result = ParseArray(input);
  // The input may have moved since its first strings were seen.
  return result == kRequest && resumed ? Parse(input) : result;
}

Parser::Result Parser::ParseArray(std::string_view input) {
  if (checked_ == 0) {
    const auto [size, count] = ParseHeader(input);
    if (size == 0) return kIncomplete;
    if (!count || *count > kMaxArguments) {
      return Fail("invalid multibulk length");
    }
    checked_ = size;
    missing_ = *count;
  }
  for (; missing_ > 0; --missing_) {
    const std::string_view rest = input.substr(checked_);
    if (rest.empty()) return kIncomplete;
    if (rest.front() != '$') {
      return Fail(absl::StrCat("expected '$', got '", rest.substr(0, 1), "'"));
    }
    const auto [size, length] = ParseHeader(rest);
    if (size == 0) return kIncomplete;
    if (!length || *length < 0) return Fail("invalid bulk length");
    if (*length > kMaxValue) {
      return Fail("invalid bulk length: the limit is 64 MiB");
    }
    const size_t end = size + *length + 2;
    if (checked_ + end > kMaxRequest) {
      return Fail("too big request: the limit is 96 MiB");
    }
    if (rest.size() < end) return kIncomplete;
    if (rest[end - 2] != '\r' || rest[end - 1] != '\n') {
      return Fail("expected CRLF after a bulk string");
    }
    arguments_.emplace_back(&rest[size], *length);
    checked_ += end;
  }
  return Finish();
}

Parser::Result Parser::ParseLine(std::string_view input) {
  const size_t newline = input.substr(0, kMaxLine).find('\n', checked_);
  if (newline == std::string_view::npos) {
    checked_ = input.size();
    return checked_ < kMaxLine ? kIncomplete : Fail("too big inline request");
  }
  checked_ = newline + 1;

  std::string_view line = input.substr(0, newline);
  words_.clear();
  words_.reserve(line.size());  // So that the views stay valid.
  while (!(line = absl::StripLeadingAsciiWhitespace(line)).empty()) {
    const size_t start = words_.size();
    if (!TakeWord(line, words_)) return Fail("unbalanced quotes in request");
    arguments_.emplace_back(words_.data() + start, words_.size() - start);
  }
  return Finish();
}

Parser::Result Parser::Finish() {
  size_ = std::exchange(checked_, 0);
  return kRequest;
}

Parser::Result Parser::Fail(std::string_view error) {
  error_ = absl::StrCat("Protocol error: ", error);
  return kMalformed;
}

}  // namespace kv
