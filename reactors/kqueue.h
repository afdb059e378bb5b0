// Kqueue: the edge-triggered kqueue reactor, for macOS and FreeBSD. Pass it to
// Runtime::Create. This struct is only a description, and can be dropped.
//
// On Linux it is emulated, for testing, in builds made by tools/bazel. In any
// other Linux build Create gives kUnimplemented.

#ifndef POLLEN_REACTORS_KQUEUE_H_
#define POLLEN_REACTORS_KQUEUE_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "pollen/reactors/reactor.h"

namespace pollen {

struct Kqueue {
  static constexpr std::string_view kName = "kqueue";

  absl::StatusOr<std::unique_ptr<Reactor>> Create(Sharing sharing) const;
};

}  // namespace pollen

#endif  // POLLEN_REACTORS_KQUEUE_H_
