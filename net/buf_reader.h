// BufReader: reads lines, delimited text and fixed sizes from any Reader.
//
//   BufReader in(stream);             // Borrows the stream.
//   BufReader in(std::move(stream));  // Owns it.
//
// Input waits here until a whole item has come. So a call that is dropped, or
// gives an error, takes nothing, and the next call sees the same bytes. The
// buffer grows with the bytes that arrive, never with a size that a peer only
// claims, and shrinks again.
//
// Around a ByteStream it is one too, and passes writes straight on. So after a
// header it can go whole to CopyBidirectional or TLS, with what it has
// buffered.
//
// Threads: one read at a time. Lifetime: it must outlive its futures, and
// not be moved meanwhile. Dropping it loses buffered().

#ifndef POLLEN_NET_BUF_READER_H_
#define POLLEN_NET_BUF_READER_H_

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/internal/byte_queue.h"
#include "pollen/net/internal/forwards_writes.h"
#include "pollen/net/internal/scans.h"

namespace pollen {

template <Reader R>
class BufReader : public internal::ForwardsWrites<BufReader<R>,
                                                  std::remove_reference_t<R>> {
 public:
  static constexpr size_t kDefaultCapacity = size_t{16} << 10;
  static constexpr size_t kDefaultLimit = size_t{64} << 10;

  explicit BufReader(R&& reader, size_t capacity = kDefaultCapacity)
      : reader_(std::forward<R>(reader)), buffer_(capacity) {}

  // As for any Reader.
  Async<absl::StatusOr<size_t>> Read(std::span<char> target) {
    if (buffer_.empty() && target.size() >= buffer_.usual_capacity()) {
      co_return co_await reader_.Read(target);
    }
    co_return co_await Scan(internal::SomeScan{target});
  }

  // Puts the next line in `line`, without its LF or CRLF. Gives
  // absl::StatusOr<bool>: false at the end of the stream, and
  // kResourceExhausted as soon as the line is over `limit` bytes. A last line
  // needs no ending, so where a cut line must not pass for a whole one, use
  // ReadUntil.
  auto ReadLine(std::string& line, size_t limit = kDefaultLimit) {
    return Scan(internal::LineScan{.line = &line, .limit = limit});
  }

  // Gives absl::StatusOr<std::string>: the bytes up to and including the next
  // `delimiter`. At the end of the stream it gives what is left, and then an
  // empty string. Over `limit` bytes before the delimiter give
  // kResourceExhausted.
  auto ReadUntil(std::string delimiter, size_t limit = kDefaultLimit) {
    return Scan(
        internal::UntilScan{.delimiter = std::move(delimiter), .limit = limit});
  }
  auto ReadUntil(char delimiter, size_t limit = kDefaultLimit) {
    return ReadUntil(std::string(1, delimiter), limit);
  }

  // The first gives absl::StatusOr<std::string>, and the second absl::Status.
  // A stream that ends too soon gives kOutOfRange.
  auto ReadExact(size_t size) { return Scan(internal::ExactScan{size}); }
  auto ReadExact(std::span<char> target) {
    return Scan(internal::ExactIntoScan{target});
  }

  // For a parser that works in place. Fill adds to buffered(), and gives
  // absl::StatusOr<size_t>: how many bytes, zero at the end of the stream. A
  // view lasts until a future of this reader is next polled, even if consumed.
  auto Fill() { return Scan(internal::MoreScan{}); }
  std::string_view buffered() const { return buffer_.view(); }
  void Consume(size_t count) {
    if (count > buffered().size()) {
      internal::Misuse(
          "Consume was given more than buffered().size(). Fill first.");
    }
    buffer_.Pop(count);
  }

  // Puts `bytes` in front of buffered(), to be read next.
  void Unread(std::string_view bytes) { buffer_.PushFront(bytes); }

  // Reading from it directly would pass over buffered().
  R& inner() { return reader_; }

 private:
  friend class internal::ForwardsWrites<BufReader, std::remove_reference_t<R>>;
  R& writer() { return reader_; }

  template <typename S>
  internal::ScanFuture<std::remove_reference_t<R>, S> Scan(S scan) {
    return {reader_, buffer_, std::move(scan)};
  }

  R reader_;
  internal::ByteQueue buffer_;
};

template <typename R, typename... Capacity>
BufReader(R&&, Capacity...) -> BufReader<R>;

}  // namespace pollen

#endif  // POLLEN_NET_BUF_READER_H_
