// Split(stream): a stream's two directions, each with an owner of its own.
//
//   auto [reader, writer] = Split(std::move(stream));
//   tasks.Spawn(SendUpdates(std::move(writer)));
//
// Tasks that can borrow the stream need no halves: they may share it as it is.
//
// Threads: each half may be used and dropped in any task. Lifetime: the stream
// is dropped with the second half. Dropping one half tells the peer nothing;
// Shutdown does.

#ifndef POLLEN_NET_SPLIT_H_
#define POLLEN_NET_SPLIT_H_

#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/net/byte_stream.h"

namespace pollen {
namespace internal {

template <typename S>
class Half {
 public:
  explicit Half(std::shared_ptr<S> stream) : stream_(std::move(stream)) {}
  Half(Half&&) noexcept = default;
  Half& operator=(Half&&) noexcept = default;

  // For its addresses and the like.
  const S& stream() const { return shared(); }

 protected:
  S& shared() const {
    if (stream_ == nullptr) {
      Misuse(
          "half of a stream was used after it was moved from. Use its new "
          "owner.");
    }
    return *stream_;
  }

 private:
  std::shared_ptr<S> stream_;
};

}  // namespace internal

template <typename S>
class ReadHalf : public internal::Half<S> {
 public:
  using internal::Half<S>::Half;

  auto Read(std::span<char> buffer) { return this->shared().Read(buffer); }
  auto ReadChunk()
    requires requires(S& stream) { stream.ReadChunk(); }
  {
    return this->shared().ReadChunk();
  }
};

template <typename S>
class WriteHalf : public internal::Half<S> {
 public:
  using internal::Half<S>::Half;

  auto Write(std::string_view bytes) { return this->shared().Write(bytes); }
  auto WriteVectored(std::span<const std::string_view> pieces)
    requires requires(S& stream) { stream.WriteVectored(pieces); }
  {
    return this->shared().WriteVectored(pieces);
  }
  auto WriteAll(std::string_view bytes) {
    return pollen::WriteAll(this->shared(), bytes);
  }
  auto Flush() { return this->shared().Flush(); }
  auto Shutdown() { return this->shared().Shutdown(); }
};

template <typename S>
struct Halves {
  ReadHalf<S> reader;
  WriteHalf<S> writer;
};

template <ByteStream S>
Halves<S> Split(S stream) {
  auto shared = internal::MakePooledShared<S>(std::move(stream));
  return {ReadHalf<S>(shared), WriteHalf<S>(shared)};
}

}  // namespace pollen

#endif  // POLLEN_NET_SPLIT_H_
