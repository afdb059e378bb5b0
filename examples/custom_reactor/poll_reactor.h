// PollReactor: a reactor on poll(2), written as one outside Pollen would be.
// Pass it to Runtime::Create or to RegisterReactor. This struct is only a
// description, and can be dropped.

#ifndef POLLEN_EXAMPLES_CUSTOM_REACTOR_POLL_REACTOR_H_
#define POLLEN_EXAMPLES_CUSTOM_REACTOR_POLL_REACTOR_H_

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "pollen/reactors/reactor.h"

namespace examples {

struct PollReactor {
  static constexpr std::string_view kName = "poll";

  absl::StatusOr<std::unique_ptr<pollen::Reactor>> Create(
      pollen::Sharing sharing) const;
};

}  // namespace examples

#endif  // POLLEN_EXAMPLES_CUSTOM_REACTOR_POLL_REACTOR_H_
