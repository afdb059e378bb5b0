#include "pollen/examples/kv/replies.h"

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "pollen/pollen.h"

namespace kv {
namespace {

constexpr size_t kLongValue = size_t{16} << 10;
constexpr size_t kKeptCapacity = size_t{256} << 10;

}  // namespace

Value::Value(std::string_view bytes)
    : short_(bytes.size() < kLongValue ? bytes : ""),
      long_(bytes.size() < kLongValue ? nullptr
                                      : std::make_shared<std::string>(bytes)) {}

void Replies::String(std::string_view bytes) {
  Header('$', std::ssize(bytes));
  text_.append(bytes).append("\r\n");
}

void Replies::String(const Value& value) {
  if (!value.long_) return String(value.short_);
  Header('$', std::ssize(*value.long_));
  shared_.push_back({.at = text_.size(), .bytes = value.long_});
  shared_size_ += value.long_->size();
  text_ += "\r\n";
}

void Replies::Error(std::string_view message) {
  absl::StrAppend(&text_, "-ERR ",
                  absl::StrReplaceAll(message, {{"\r", " "}, {"\n", " "}}),
                  "\r\n");
}

void Replies::TakeFrom(Replies& other) {
  for (auto& [at, bytes] : other.shared_) {
    shared_.push_back({.at = text_.size() + at, .bytes = std::move(bytes)});
  }
  shared_size_ += other.shared_size_;
  text_ += other.text_;
  other.Clear();
}

pollen::Async<absl::Status> Replies::SendTo(pollen::TcpStream& client) {
  const std::string_view text = text_;
  size_t sent = 0;
  for (const Shared& shared : shared_) {
    const std::array<std::string_view, 2> pieces = {
        text.substr(sent, shared.at - sent), *shared.bytes};
    POLLEN_CO_RETURN_IF_ERROR(co_await pollen::WriteAll(client, pieces));
    sent = shared.at;
  }
  POLLEN_CO_RETURN_IF_ERROR(co_await client.WriteAll(text.substr(sent)));
  Clear();
  co_return absl::OkStatus();
}

void Replies::Header(char kind, int64_t number) {
  std::array<char, 24> line = {kind};
  char* end = std::to_chars(&line[1], &line[22], number).ptr;
  *end++ = '\r';
  *end++ = '\n';
  text_.append(line.data(), end - line.data());
}

void Replies::Clear() {
  text_.clear();
  if (text_.capacity() > kKeptCapacity) text_.shrink_to_fit();
  shared_.clear();
  shared_size_ = 0;
}

}  // namespace kv
