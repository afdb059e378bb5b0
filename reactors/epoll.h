// Epoll: the edge-triggered epoll reactor, for Linux. Pass it to
// Runtime::Create. This struct is only a description, and can be dropped.

#ifndef POLLEN_REACTORS_EPOLL_H_
#define POLLEN_REACTORS_EPOLL_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "pollen/reactors/reactor.h"

namespace pollen {

struct Epoll {
  static constexpr std::string_view kName = "epoll";

  absl::StatusOr<std::unique_ptr<Reactor>> Create(Sharing sharing) const;
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_EPOLL_H_
