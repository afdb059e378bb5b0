#include "pollen/reactors/internal/kernel_source.h"

#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "pollen/future/internal/block_pool.h"
#include "pollen/reactors/internal/socket_calls.h"

namespace pollen::internal {
namespace {

// macOS refuses a larger count outright.
constexpr size_t kMaxTransfer = INT_MAX;
constexpr size_t kMaxPieces = 1024;  // IOV_MAX on every system.

IoResult OrErrno(IoResult result) { return result < 0 ? -errno : result; }

template <size_t kSize>
struct ReadBuffer final : Chunk::Loan, Pooled {
  void Return() noexcept override { delete this; }

  // The kernel copies faster to the start of a cache line.
  std::span<char> bytes() {
    const size_t skip = -reinterpret_cast<uintptr_t>(storage.data()) % 64;
    return std::span(storage).subspan(skip, kSize);
  }

  std::array<char, kSize + 64> storage;
};

// A socket gets the larger only while its reads fill the smaller.
constexpr size_t kChunkSize = size_t{32} << 10;
constexpr size_t kBulkChunkSize = size_t{128} << 10;

}  // namespace

KernelSource::KernelSource(Reactor& home, Descriptor socket, Protocol protocol)
    : Source(home),
      socket_(std::move(socket)),
      trust_short_reads_(protocol == Protocol::kTcp) {}

template <typename Call>
[[gnu::always_inline]] inline IoResult KernelSource::Attempt(
    Direction direction, Call call) {
  while (is_ready(direction)) {
    const IoResult result = call();
    if (result == kWouldBlock) {
      set_ready(direction, false);
    } else if (result != -EINTR) {
      return result;
    }
  }
  return Watch(direction);
}

[[gnu::always_inline]] inline IoResult KernelSource::Receive(
    std::span<char> buffer) {
  const size_t size = std::min(buffer.size(), kMaxTransfer);
  return Attempt(Direction::kRead, [&] {
    const IoResult result = OrErrno(::recv(fd(), buffer.data(), size, 0));
    if (result <= 0) return Settle(result);
    if (trust_short_reads_ && std::cmp_less(result, size)) {
      set_ready(Direction::kRead, false);
    }
    return result;
  });
}

IoResult KernelSource::Read(std::span<char> buffer) { return Receive(buffer); }

template <size_t kSize>
[[gnu::always_inline]] inline IoResult KernelSource::ReceiveChunk(
    Chunk& chunk) {
  auto buffer = std::make_unique_for_overwrite<ReadBuffer<kSize>>();
  const IoResult result = Receive(buffer->bytes());
  if (result > 0) {
    const std::string_view bytes(buffer->bytes().data(), result);
    chunk = Chunk(bytes, *buffer.release());
    in_bulk_ = bytes.size() >= kChunkSize;
  }
  return result;
}

IoResult KernelSource::ReadChunk(Chunk& chunk) {
  if (!is_ready(Direction::kRead)) return Watch(Direction::kRead);
  return in_bulk_ ? ReceiveChunk<kBulkChunkSize>(chunk)
                  : ReceiveChunk<kChunkSize>(chunk);
}

IoResult KernelSource::Write(std::string_view bytes) {
  bytes = bytes.substr(0, kMaxTransfer);
  return Attempt(Direction::kWrite, [&] {
    return Settle(
        OrErrno(::send(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL)));
  });
}

IoResult KernelSource::WriteVectored(std::span<const std::string_view> pieces) {
  std::array<iovec, kMaxPieces> vectors;
  size_t count = 0;
  size_t room = kMaxTransfer;
  for (std::string_view piece : pieces) {
    if (count == kMaxPieces || room == 0) break;
    if (piece.empty()) continue;
    piece = piece.substr(0, room);
    room -= piece.size();
    vectors[count++] = {const_cast<char*>(piece.data()), piece.size()};
  }
  if (count == 0) return 0;
  msghdr message{};
  message.msg_iov = vectors.data();
  message.msg_iovlen = static_cast<decltype(message.msg_iovlen)>(count);
  return Attempt(Direction::kWrite, [&] {
    return Settle(OrErrno(::sendmsg(fd(), &message, MSG_NOSIGNAL)));
  });
}

IoResult KernelSource::ShutdownWrite() {
  const IoResult result = OrErrno(::shutdown(fd(), SHUT_WR));
  // Not connected means that both sides have ended, cleanly or not; a read
  // tells which.
  return result == -ENOTCONN ? 0 : result;
}

IoResult KernelSource::Accept(NewSocket& accepted) {
  holds_address_ = true;
  return Attempt(Direction::kRead, [&] {
    accepted.address = RawAddress();
    return AcceptConnection(fd(), accepted.address.get(),
                            &accepted.address.size, accepted.descriptor);
  });
}

IoResult KernelSource::FinishConnect() {
  return Attempt(Direction::kWrite, [&] { return ConnectVerdict(fd()); });
}

IoResult KernelSource::ReceiveFrom(std::span<char> buffer, Envelope& envelope) {
  holds_address_ = true;
  const size_t size = std::min(buffer.size(), kMaxTransfer);
  RawAddress& sender = envelope.sender;
  return Attempt(Direction::kRead, [&] {
#ifdef __linux__
    // Gives the datagram's true length, and is faster than recvmsg.
    const IoResult result = OrErrno(::recvfrom(
        fd(), buffer.data(), size, MSG_TRUNC, sender.get(), &sender.size));
#else
    char spare = 0;  // With no room at all, BSD answers without a datagram.
    iovec vector = size == 0 ? iovec{&spare, 1} : iovec{buffer.data(), size};
    msghdr message{};
    message.msg_name = sender.get();
    message.msg_namelen = sender.size;
    message.msg_iov = &vector;
    message.msg_iovlen = 1;
    const IoResult result = OrErrno(::recvmsg(fd(), &message, 0));
    envelope.truncated = (message.msg_flags & MSG_TRUNC) != 0;
#endif
    envelope.truncated |= std::cmp_greater(result, size);
    return std::min(result, static_cast<IoResult>(size));
  });
}

IoResult KernelSource::SendTo(std::string_view bytes, const RawAddress* to) {
  holds_address_ = true;
  return Attempt(Direction::kWrite, [&] {
    return OrErrno(::sendto(fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL,
                            to == nullptr ? nullptr : to->get(),
                            to == nullptr ? 0 : to->size));
  });
}

IoResult KernelSource::SetPeer(const RawAddress& peer) {
  const IoResult result = OrErrno(::connect(fd(), peer.get(), peer.size));
  return result == kWouldBlock ? -EADDRNOTAVAIL : result;  // No port is free.
}

IoResult KernelSource::Surrender(Descriptor& socket, std::string& /*unread*/) {
  // The kernel has told its error, so a new owner would see a clean end.
  if (broken_ != 0) return broken_;
  Detach();
  socket = std::move(socket_);
  return 0;
}

void KernelSource::BeginLingering() const {
  // Relaxed: a bind that must see this comes after the drop by other means.
  if (holds_address_) {
    lingering_addresses.fetch_add(1, std::memory_order_relaxed);
  }
}

void KernelSource::EndLingering() const {
  // Orders the close before the bind that follows BindWith's acquire.
  if (holds_address_) {
    lingering_addresses.fetch_sub(1, std::memory_order_release);
  }
}

void KernelSource::MarkReady(Direction direction, WakeList& wakes) {
  set_ready(direction, true);
  WakeWaiters(direction, wakes);
}

IoResult KernelSource::Settle(IoResult result) {
#ifdef __APPLE__
  // What send gives when it races with the end of the connection.
  if (result == -EPROTOTYPE) result = -ECONNRESET;
#endif
  if (result > 0) return result;
  switch (-result) {
    case 0:
    case EPIPE:
      return broken_ != 0 ? broken_ : result;
    case EAGAIN:  // These concern the call, not the connection.
    case ECANCELED:
    case EFAULT:
    case EINTR:
    case ENOBUFS:
    case ENOMEM:
      return result;
    default:
      broken_ = static_cast<int16_t>(result);
      return result;
  }
}

}  // namespace pollen::internal
