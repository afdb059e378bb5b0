#include "pollen/reactors/reactor.h"

#include <chrono>

#include "pollen/reactors/internal/socket_calls.h"

namespace pollen {

using internal::MutexLock;

Instant MonotonicNow() {
  const std::chrono::nanoseconds since_origin =
      std::chrono::steady_clock::now().time_since_epoch();
  return Instant::FromNanoseconds(since_origin.count());
}

Instant Reactor::Now() const { return MonotonicNow(); }

IoResult Reactor::Listen(const RawAddress& address, NewSocket& listener) {
  listener.address = address;
  return internal::ListenTcp(listener.address.get(), &listener.address.size,
                             listener.descriptor);
}

IoResult Reactor::Connect(const RawAddress& address, NewSocket& connection) {
  return internal::StartConnectTcp(address.get(), address.size,
                                   connection.descriptor);
}

void Reactor::Shutdown() {
  WakeList wakes;
  while (Source* source = RetainAnySource()) {
    source->EndWithRuntime(wakes);
    source->Release();
  }
  Drain();
  wakes.WakeAll();
}

// A source's lock comes before sources_mutex_, so Shutdown cannot hold the list
// while it visits one.
Source* Reactor::RetainAnySource() {
  const MutexLock lock(sources_mutex_);
  Source* const source = sources_.front();
  if (source != nullptr) source->Retain();
  return source;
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
