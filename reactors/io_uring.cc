#include "pollen/reactors/io_uring.h"

#include <sys/eventfd.h>

#include <cerrno>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"
#include "pollen/reactors/uring/reactor.h"
#include "pollen/reactors/uring/ring.h"

namespace pollen {

absl::StatusOr<std::unique_ptr<Reactor>> IoUring::Create(
    Sharing sharing) const {
  using internal::Ring;
  if (entries < 2 || entries > 4096) {
    return absl::InvalidArgumentError(
        absl::StrCat("io_uring entries must be from 2 to 4096, not ", entries));
  }
  POLLEN_ASSIGN_OR_RETURN(auto shared,
                          Ring::Create(entries, Ring::Kind::kShared));
  std::unique_ptr<Ring> exclusive;
  if (sharing == Sharing::kExclusive) {
    POLLEN_ASSIGN_OR_RETURN(exclusive,
                            Ring::Create(entries, Ring::Kind::kOneThread));
  }
  // Blocking, so that a read through the ring waits instead of failing.
  Descriptor bell(::eventfd(0, EFD_CLOEXEC));
  if (!bell) return ErrnoStatus(errno, "io_uring cannot start: eventfd");
  return std::make_unique<internal::UringReactor>(
      kName, sharing, std::move(shared), std::move(exclusive), std::move(bell));
}

}  // namespace pollen
