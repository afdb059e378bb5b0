// Exercises Spawn, TaskGroup, Timeout and TCP on any runtime.

#ifndef POLLEN_TOOLS_CONSUMER_ROUND_TRIP_H_
#define POLLEN_TOOLS_CONSUMER_ROUND_TRIP_H_

#include "absl/status/statusor.h"
#include "pollen/runtime/runtime.h"

namespace consumer {

// Prints the outcome, and returns an exit status.
int RunRoundTrip(absl::StatusOr<pollen::Runtime> runtime);

}  // namespace consumer

#endif  // POLLEN_TOOLS_CONSUMER_ROUND_TRIP_H_
