#include "pollen/reactors/uring/ring.h"

#include <liburing.h>

#include <cerrno>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::internal {
namespace {

// A multishot operation posts many completions for one submission.
constexpr unsigned kCompletionsPerEntry = 8;

absl::Status CannotStart(int error) {
  const char* cause = "io_uring_setup failed";
  if (error == EPERM || error == EACCES) {
    cause =
        "a seccomp profile, as in Docker, or kernel.io_uring_disabled "
        "forbids it";
  } else if (error == ENOSYS || error == EINVAL) {
    cause = "it needs Linux 6.1 or later, built with io_uring";
  } else if (error == ENOMEM) {
    cause = "memory or RLIMIT_MEMLOCK is too low";
  }
  return ErrnoStatus(error, absl::StrCat("io_uring cannot start (", cause,
                                         "); use epoll or auto"));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Ring>> Ring::Create(int entries, Kind kind) {
  io_uring_params params{};
  params.cq_entries = entries * kCompletionsPerEntry;
  params.flags = IORING_SETUP_CQSIZE | IORING_SETUP_SUBMIT_ALL |
                 IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG;
  if (kind == Kind::kOneThread) {
    params.flags |= IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN |
                    IORING_SETUP_R_DISABLED;
  }
  io_uring raw{};
  if (const int result = io_uring_queue_init_params(entries, &raw, &params);
      result < 0) {
    return CannotStart(-result);
  }
  std::unique_ptr<Ring> ring(new Ring(raw));
  if (kind == Kind::kShared) {
    // Multishot receive cannot be probed for, but this came in Linux 6.1.
    io_uring_probe* const probe = io_uring_get_probe_ring(ring->get());
    const bool recent =
        probe != nullptr &&
        io_uring_opcode_supported(probe, IORING_OP_SENDMSG_ZC) != 0;
    io_uring_free_probe(probe);
    if (!recent) return CannotStart(ENOSYS);
  }
  return ring;
}

}  // namespace pollen::internal
