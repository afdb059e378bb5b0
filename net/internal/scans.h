// What BufReader's futures look for. A scan is shown the buffer after each
// read. It takes from it only when it answers, and at the end it must answer.

#ifndef POLLEN_NET_INTERNAL_SCANS_H_
#define POLLEN_NET_INTERNAL_SCANS_H_

#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/internal/byte_queue.h"

namespace pollen::internal {

struct UntilScan {
  using Output = absl::StatusOr<std::string>;
  Poll<Output> operator()(ByteQueue& buffer, bool at_end);

  std::string delimiter;
  size_t limit;
  size_t seen = 0;
};

struct LineScan {
  using Output = absl::StatusOr<bool>;
  POLLEN_INLINE Poll<Output> operator()(ByteQueue& buffer, bool at_end) {
    const std::string_view held = buffer.view();
    const void* const newline =
        held.size() > seen ? std::memchr(&held[seen], '\n', held.size() - seen)
                           : nullptr;
    if (newline == nullptr) [[unlikely]] {
      return WithoutNewline(buffer, at_end);
    }
    const size_t size = static_cast<const char*>(newline) - held.data();
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it has a size.
    return Take(buffer, WithoutReturn({held.data(), size}), size + 1);
  }

  static std::string_view WithoutReturn(std::string_view text) {
    // As a branch, so that the copy need not wait for the last byte.
    if (text.ends_with('\r')) [[unlikely]] {
      text.remove_suffix(1);
    }
    return text;
  }

  POLLEN_INLINE Poll<Output> Take(ByteQueue& buffer, std::string_view text,
                                  size_t count) const {
    if (text.size() > limit) return Ready(Output(OverLimit("a line", limit)));
    buffer.Pop(count);
    line->clear();  // Faster than assign, which allows for overlap.
    line->append(text);
    return Poll<Output>(std::in_place, count > 0);
  }

  POLLEN_INLINE Poll<Output> WithoutNewline(ByteQueue& buffer, bool at_end) {
    const std::string_view held = buffer.view();
    seen = held.size();
    if (!at_end && WithoutReturn(held).size() <= limit) return Pending();
    return Take(buffer, held, held.size());
  }

  std::string* line;
  size_t limit;
  size_t seen = 0;
};

struct ExactScan {
  using Output = absl::StatusOr<std::string>;
  Poll<Output> operator()(ByteQueue& buffer, bool at_end) const;

  size_t size;
};

struct ExactIntoScan {
  using Output = absl::Status;
  Poll<Output> operator()(ByteQueue& buffer, bool at_end) const;

  std::span<char> target;
};

struct SomeScan {
  using Output = absl::StatusOr<size_t>;
  Poll<Output> operator()(ByteQueue& buffer, bool at_end) const {
    if (buffer.empty() && !target.empty() && !at_end) return Pending();
    const size_t count = buffer.view().copy(target.data(), target.size());
    buffer.Pop(count);
    return Poll<Output>(std::in_place, count);
  }

  std::span<char> target;
};

struct MoreScan {
  using Output = absl::StatusOr<size_t>;
  Poll<Output> operator()(ByteQueue& buffer, bool at_end) {
    const size_t size = buffer.view().size();
    if (!seen.has_value()) seen = size;
    if (size == *seen && !at_end) return Pending();
    return Poll<Output>(std::in_place, size - *seen);
  }

  std::optional<size_t> seen = std::nullopt;
};

template <typename R, typename Scan>
class [[nodiscard]] ScanFuture {
 public:
  using Output = typename Scan::Output;

  ScanFuture(R& reader, ByteQueue& buffer, Scan scan)
      : reader_(&reader), buffer_(&buffer), scan_(std::move(scan)) {}

  POLLEN_INLINE Poll<Output> poll(Context& cx) {
    if (reader_ == nullptr) PolledAfterReady("A BufReader's operation");
    if (!read_.has_value()) [[likely]] {
      buffer_->CheckNotLent();
      if (cx.ShouldYield()) return Pending();
      if (Poll<Output> answer = Look(cx, false); answer.is_ready()) [[likely]] {
        return answer;
      }
    }
    return PollRead(cx);
  }

  // The reader is then free for others, so what was seen no longer counts.
  void withdraw() {
    EndRead();
    if constexpr (requires { scan_.seen; }) scan_.seen = {};
  }

 private:
  POLLEN_INLINE Poll<Output> Look(Context& cx, bool at_end) {
    Poll<Output> answer = scan_(*buffer_, at_end);
    if (answer.is_ready()) {
      reader_ = nullptr;
      cx.Spend();
    }
    return answer;
  }

  [[gnu::noinline]] Poll<Output> PollRead(Context& cx) {
    while (true) {
      if (!read_.has_value()) {
        read_.emplace(reader_->Read(buffer_->MakeRoom()));
        loan_ = buffer_->Lend();
      }
      Poll<absl::StatusOr<size_t>> count = read_->poll(cx);
      if (count.is_pending()) return Pending();
      EndRead();
      if (!count->ok()) {
        reader_ = nullptr;
        return Ready(Output(std::move(*count).status()));
      }
      buffer_->Push(**count);
      if (Poll<Output> answer = Look(cx, **count == 0); answer.is_ready()) {
        return answer;
      }
    }
  }

  void EndRead() {
    read_.reset();
    loan_.reset();
  }

  R* reader_;
  ByteQueue* buffer_;
  Scan scan_;
  ByteQueue::Loan loan_;
  std::optional<decltype(std::declval<R&>().Read(std::span<char>()))> read_;
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_INTERNAL_SCANS_H_
