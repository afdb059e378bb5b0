// BufWriter: gathers small writes to any Writer into few large ones.
//
//   BufWriter out(stream);             // Borrows the stream.
//   BufWriter out(std::move(stream));  // Owns it.
//
// Bytes are passed on when the buffer is full, and by Flush and Shutdown. So
// flush before waiting for an answer, and before dropping it. What it has taken
// stays in order through any dropped call or error, and goes out with the next.
//
// Threads: one operation at a time. Lifetime: it must outlive its futures, and
// not be moved meanwhile. Dropping it loses buffered().

#ifndef POLLEN_NET_BUF_WRITER_H_
#define POLLEN_NET_BUF_WRITER_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/async.h"
#include "pollen/future/future.h"
#include "pollen/future/internal/inline.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/internal/byte_queue.h"

namespace pollen {

template <Writer W>
class BufWriter {
  template <typename T>
  class WriteFuture;

 public:
  static constexpr size_t kDefaultCapacity = size_t{16} << 10;

  explicit BufWriter(W&& writer, size_t capacity = kDefaultCapacity)
      : writer_(std::forward<W>(writer)), buffer_(capacity) {}

  // As for any Writer. If WriteAll is dropped with fewer bytes than the
  // capacity, it took none; with more, perhaps a prefix.
  WriteFuture<absl::StatusOr<size_t>> Write(std::string_view bytes) {
    return {*this, bytes};
  }
  WriteFuture<absl::Status> WriteAll(std::string_view bytes) {
    return {*this, bytes};
  }

  Async<absl::Status> Flush() {
    POLLEN_CO_RETURN_IF_ERROR(co_await Drain());
    co_return co_await writer_.Flush();
  }

  Async<absl::Status> Shutdown() {
    POLLEN_CO_RETURN_IF_ERROR(co_await Drain());
    co_return co_await writer_.Shutdown();
  }

  std::string_view buffered() const { return buffer_.view(); }

  // Writing to it directly would overtake buffered().
  W& inner() { return writer_; }

 private:
  // Needs no coroutine while the bytes fit.
  template <typename T>
  class [[nodiscard]] WriteFuture {
   public:
    using Output = T;

    WriteFuture(BufWriter& out, std::string_view bytes)
        : out_(&out), bytes_(bytes) {}

    POLLEN_INLINE Poll<T> poll(Context& cx) {
      if (!slowly_.has_value()) {
        if (out_ == nullptr) internal::PolledAfterReady("A BufWriter's write");
        if (cx.ShouldYield()) return Pending();
        BufWriter& out = *std::exchange(out_, nullptr);
        if (bytes_.size() <= out.buffer_.room().size()) {
          cx.Spend();
          return Ready(out.template Append<T>(bytes_));
        }
        slowly_.emplace(out.template DrainAndWrite<T>(bytes_));
      }
      return slowly_->poll(cx);
    }

    void withdraw() {
      if (slowly_.has_value()) slowly_->withdraw();
    }

   private:
    BufWriter* out_;
    std::string_view bytes_;
    std::optional<Async<T>> slowly_;
  };

  template <typename T>
  static constexpr bool kTakesAll = std::is_same_v<T, absl::Status>;

  template <typename T>
  T Append(std::string_view bytes) {
    buffer_.Push(bytes.copy(buffer_.room().data(), bytes.size()));
    if constexpr (kTakesAll<T>) {
      return absl::OkStatus();
    } else {
      return bytes.size();
    }
  }

  template <typename T>
  Async<T> DrainAndWrite(std::string_view bytes) {
    POLLEN_CO_RETURN_IF_ERROR(co_await Drain());
    if (bytes.size() < buffer_.usual_capacity()) {
      buffer_.MakeRoom();
      co_return Append<T>(bytes);
    }
    if constexpr (kTakesAll<T>) {
      co_return co_await pollen::WriteAll(writer_, bytes);
    } else {
      co_return co_await writer_.Write(bytes);
    }
  }

  // Not by WriteAll, which if dropped forgets how far it got.
  Async<absl::Status> Drain() {
    while (!buffer_.empty()) {
      POLLEN_CO_ASSIGN_OR_RETURN(const size_t taken,
                                 co_await writer_.Write(buffered()));
      if (taken == 0) co_return internal::WroteNothing();
      buffer_.Pop(taken);
      if (buffer_.empty()) buffer_.MakeRoom();
    }
    co_return absl::OkStatus();
  }

  W writer_;
  internal::ByteQueue buffer_;
};

template <typename W, typename... Capacity>
BufWriter(W&&, Capacity...) -> BufWriter<W>;

}  // namespace pollen

#endif  // POLLEN_NET_BUF_WRITER_H_
