#include "pollen/runtime/auto_reactor.h"

#include <memory>

#include "absl/status/statusor.h"

#ifdef __linux__
#include "pollen/reactors/epoll.h"
#include "pollen/reactors/io_uring.h"
#else
#include "pollen/reactors/kqueue.h"
#endif

namespace pollen {

absl::StatusOr<std::unique_ptr<Reactor>> AutoReactor::Create(
    Sharing sharing) const {
#ifdef __linux__
  // A ring that workers share can be held up by one that is stuck in the
  // kernel.
  if (sharing == Sharing::kExclusive) {
    if (auto ring = IoUring{}.Create(sharing); ring.ok()) return ring;
  }
  return Epoll{}.Create(sharing);
#else
  return Kqueue{}.Create(sharing);
#endif
}

}  // namespace pollen
