// Replies: bytes in the Redis protocol that wait to be sent. Not thread-safe.

#ifndef POLLEN_EXAMPLES_KV_REPLIES_H_
#define POLLEN_EXAMPLES_KV_REPLIES_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "pollen/pollen.h"

namespace kv {

// Bytes that are cheap to send: short ones are copied, and long ones shared.
class Value {
 public:
  Value() = default;
  explicit Value(std::string_view bytes);

  std::string_view view() const { return long_ ? *long_ : short_; }

 private:
  friend class Replies;

  std::string short_;
  std::shared_ptr<const std::string> long_;
};

class Replies {
 public:
  void Ok() { text_ += "+OK\r\n"; }
  void Pong() { text_ += "+PONG\r\n"; }
  void Null() { text_ += "$-1\r\n"; }
  void Integer(int64_t number) { Header(':', number); }
  void Array(int64_t size) { Header('*', size); }  // Its items follow.
  void String(std::string_view bytes);
  void String(const Value& value);

  // `message` may quote a client: its line ends become spaces.
  void Error(std::string_view message);

  // Leaves `other` empty.
  void TakeFrom(Replies& other);

  size_t size() const { return text_.size() + shared_size_; }
  bool empty() const { return text_.empty(); }

  // Sends them all and forgets them. If dropped: a prefix may have been sent.
  pollen::Async<absl::Status> SendTo(pollen::TcpStream& client);

 private:
  struct Shared {
    size_t at;  // Where in text_ they belong.
    std::shared_ptr<const std::string> bytes;
  };

  void Header(char kind, int64_t number);
  void Clear();

  std::string text_;
  std::vector<Shared> shared_;
  size_t shared_size_ = 0;
};

}  // namespace kv

#endif  // POLLEN_EXAMPLES_KV_REPLIES_H_
