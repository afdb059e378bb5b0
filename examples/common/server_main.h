// The main() that the example servers share.

#ifndef POLLEN_EXAMPLES_COMMON_SERVER_MAIN_H_
#define POLLEN_EXAMPLES_COMMON_SERVER_MAIN_H_

#include <functional>

#include "absl/status/status.h"
#include "pollen/pollen.h"

namespace examples {

// It should drain once the token is cancelled, as ServeUntil in drain.h does.
using Server = std::function<pollen::Async<absl::Status>(
    pollen::TcpListener, pollen::CancellationToken)>;

// Reads --host, --port and the --pollen_* flags, starts a runtime, listens,
// prints "listening on HOST:PORT" and runs `serve`. Returns the exit code.
int ServerMain(int argc, char** argv, const char* usage, const Server& serve);

}  // namespace examples

#endif  // POLLEN_EXAMPLES_COMMON_SERVER_MAIN_H_
