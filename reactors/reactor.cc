#include "pollen/reactors/reactor.h"

#include <sys/socket.h>

#include <chrono>
#include <vector>

#include "pollen/reactors/internal/socket_calls.h"

namespace pollen {

using internal::MutexLock;

Instant MonotonicNow() {
  const std::chrono::nanoseconds since_origin =
      std::chrono::steady_clock::now().time_since_epoch();
  return Instant::FromNanoseconds(since_origin.count());
}

Instant Reactor::Now() const { return MonotonicNow(); }

IoResult Reactor::Listen(const RawAddress& address, const BindOptions& options,
                         NewSocket& listener) {
  listener.address = address;
  return internal::BindSocket(SOCK_STREAM, listener.address.get(),
                              &listener.address.size, options,
                              listener.descriptor);
}

IoResult Reactor::Connect(const RawAddress& address, NewSocket& connection) {
  return internal::StartConnect(address.get(), address.size,
                                connection.descriptor);
}

IoResult Reactor::BindUdp(const RawAddress& address, const BindOptions& options,
                          NewSocket& socket) {
  socket.address = address;
  return internal::BindSocket(SOCK_DGRAM, socket.address.get(),
                              &socket.address.size, options, socket.descriptor);
}

void Reactor::Shutdown() {
  WakeList wakes;
  for (Source* source : RetainSources()) {
    source->EndWithRuntime(wakes);
    source->Release();
  }
  Drain();
  wakes.WakeAll();
}

// A copy, because a source's lock comes before sources_mutex_.
std::vector<Source*> Reactor::RetainSources() {
  std::vector<Source*> sources;
  const MutexLock lock(sources_mutex_);
  for (Source* source = sources_.front(); source != nullptr;
       source = sources_.after(*source)) {
    source->Retain();
    sources.push_back(source);
  }
  return sources;
}

void Reactor::Adopt(Source& source) {
  const MutexLock lock(sources_mutex_);
  sources_.PushBack(source);
}

void Reactor::Forget(Source& source) {
  const MutexLock lock(sources_mutex_);
  source.Unlink();
}

}  // namespace pollen
