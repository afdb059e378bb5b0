// IoUring: the io_uring reactor, for Linux 6.1 and later. Pass it to
// Runtime::Create. This struct is only a description, and can be dropped.
//
// It receives into buffers of its own, at most 8 MiB a reactor, and sends small
// WriteAll calls in batches. The kernel never holds a caller's buffer past the
// future that lent it.

#ifndef POLLEN_REACTORS_IO_URING_H_
#define POLLEN_REACTORS_IO_URING_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "pollen/reactors/reactor.h"

namespace pollen {

struct IoUring {
  static constexpr std::string_view kName = "io_uring";

  // Operations submitted in one system call, from 2 to 4096. It does not limit
  // how many are in flight.
  int entries = 512;

  absl::StatusOr<std::unique_ptr<Reactor>> Create(Sharing sharing) const;
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_IO_URING_H_
