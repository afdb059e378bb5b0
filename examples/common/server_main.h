// The main() that the example servers share.

#ifndef POLLEN_EXAMPLES_COMMON_SERVER_MAIN_H_
#define POLLEN_EXAMPLES_COMMON_SERVER_MAIN_H_

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "pollen/pollen.h"

namespace examples {

// It drains once the token is cancelled, as ServeUntil in drain.h does.
using Server = std::function<pollen::Async<absl::Status>(
    pollen::TcpListener, pollen::CancellationToken)>;

// Reads --host, --port and the --pollen_* flags, starts a runtime, listens,
// prints "listening on HOST:PORT" and runs `serve`. SIGTERM or SIGINT cancels
// the token, and --grace later, or at a second signal, the server is dropped.
// Returns the exit code, which is 0 for all of those.
int ServerMain(int argc, char** argv, const char* usage, const Server& serve);

// The same for a server with flags of its own. `prepare` runs before listening.
int ServerMain(int argc, char** argv, const char* usage,
               const std::function<absl::StatusOr<Server>()>& prepare);

// A flag such as "250ms", "2m" or "inf". A bare number counts seconds.
struct Period {
  absl::Duration value;
};
bool AbslParseFlag(std::string_view text, Period* period, std::string* error);
std::string AbslUnparseFlag(Period period);

}  // namespace examples

#endif  // POLLEN_EXAMPLES_COMMON_SERVER_MAIN_H_
