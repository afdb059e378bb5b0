// A Source that makes non-blocking system calls on a descriptor, and remembers
// readiness so that it does not make those that would fail. A subclass says how
// readiness is learned.
//
// The calls run under the source's lock, and so does MarkReady. An event can
// therefore never be erased by an EAGAIN that is older than it.

#ifndef POLLEN_REACTORS_INTERNAL_KERNEL_SOURCE_H_
#define POLLEN_REACTORS_INTERNAL_KERNEL_SOURCE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/reactor.h"
#include "pollen/reactors/source.h"

namespace pollen::internal {

class KernelSource : public Source {
 protected:
  KernelSource(Reactor& home, Descriptor socket, Protocol protocol);

  IoResult Read(std::span<char> buffer) override;
  IoResult ReadChunk(Chunk& chunk) override;
  IoResult Write(std::string_view bytes) override;
  IoResult WriteVectored(std::span<const std::string_view> pieces) override;
  IoResult ShutdownWrite() override;
  IoResult Accept(NewSocket& accepted) override;
  IoResult FinishConnect() override;
  IoResult ReceiveFrom(std::span<char> buffer, Envelope& envelope) override;
  IoResult SendTo(std::string_view bytes, const RawAddress* to) override;
  IoResult SetPeer(const RawAddress& peer) override;
  IoResult Surrender(Descriptor& socket, std::string& unread) override;

  // Arranges a MarkReady for `direction`. Returns kWouldBlock, or why not.
  IoResult Watch(Direction direction) override = 0;

  int fd() const { return socket_.get(); }
  void CloseDescriptor() { socket_ = Descriptor(); }

  bool is_ready(Direction direction) const {
    return ready_[static_cast<size_t>(direction)];
  }
  void set_ready(Direction direction, bool ready) {
    ready_[static_cast<size_t>(direction)] = ready;
  }
  void MarkReady(Direction direction, WakeList& wakes);

  // Brackets the time for which a dropped socket stays open in the kernel.
  void BeginLingering() const;
  void EndLingering() const;

  // Whether it has accepted, or carried datagrams.
  bool holds_address() const { return holds_address_; }

  // A short read normally proves that the socket is empty. It does not once a
  // FIN, an error or urgent data has come, as no further edge may follow.
  void DistrustShortReads() { trust_short_reads_ = false; }

  // The kernel reports a broken connection once, to whichever call comes first,
  // and a reader would then see a clean end. This repeats it to every call.
  IoResult Settle(IoResult result);

 private:
  template <typename Call>
  IoResult Attempt(Direction direction, Call call);
  IoResult Receive(std::span<char> buffer);
  template <size_t kSize>
  IoResult ReceiveChunk(Chunk& chunk);

  Descriptor socket_;
  int16_t broken_ = 0;  // An errno negated.
  std::array<bool, 2> ready_ = {true, true};
  bool trust_short_reads_;
  bool holds_address_ = false;
  bool in_bulk_ = false;
};

}  // namespace pollen::internal

#endif  // POLLEN_REACTORS_INTERNAL_KERNEL_SOURCE_H_
