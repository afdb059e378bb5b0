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
#include <utility>

#include "pollen/future/internal/block_pool.h"
#include "pollen/future/internal/misuse.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/internal/forwards_writes.h"

namespace pollen {
namespace internal {

template <typename S>
class Half {
 public:
  explicit Half(std::shared_ptr<S> stream) : stream_(std::move(stream)) {}
  Half(Half&&) noexcept = default;
  Half& operator=(Half&&) noexcept = default;

  // The whole stream, for its addresses and options.
  S& inner() const {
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

  auto Read(std::span<char> buffer) { return this->inner().Read(buffer); }
  auto ReadChunk()
    requires requires(S& stream) { stream.ReadChunk(); }
  {
    return this->inner().ReadChunk();
  }
};

template <typename S>
class WriteHalf : public internal::Half<S>,
                  public internal::ForwardsWrites<WriteHalf<S>, S> {
 public:
  explicit WriteHalf(std::shared_ptr<S> stream)
      : internal::Half<S>(std::move(stream)) {}

 private:
  friend class internal::ForwardsWrites<WriteHalf, S>;
  S& writer() { return this->inner(); }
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

// Gives the stream back. Neither half may have an operation pending.
template <typename S>
S Reunite(ReadHalf<S> reader, WriteHalf<S> writer) {
  if (&reader.inner() != &writer.inner()) {
    internal::Misuse(
        "Reunite was given halves of two streams. Pass those of one Split.");
  }
  return std::move(reader.inner());
}

}  // namespace pollen

#endif  // POLLEN_NET_SPLIT_H_
