// AutoReactor: the fastest reactor on which every rule holds in full.
//
// On Linux that is io_uring for single_thread, where the kernel allows it, and
// otherwise epoll. On macOS and FreeBSD it is kqueue. Pass it to
// Runtime::Create. This struct is only a description, and can be dropped.

#ifndef POLLEN_RUNTIME_AUTO_REACTOR_H_
#define POLLEN_RUNTIME_AUTO_REACTOR_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "pollen/reactors/reactor.h"

namespace pollen {

struct AutoReactor {
  static constexpr std::string_view kName = "auto";

  absl::StatusOr<std::unique_ptr<Reactor>> Create(Sharing sharing) const;
};

}  // namespace pollen

#endif  // POLLEN_RUNTIME_AUTO_REACTOR_H_
