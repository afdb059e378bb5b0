#include "pollen/bench/echo_server.h"

#include <cstdint>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "pollen/bench/child_process.h"

namespace pollen::bench {

absl::StatusOr<EchoServer> StartEchoServer(Command command) {
  command.push_back("--port=0");
  absl::StatusOr<ChildProcess> process =
      ChildProcess::Start(std::move(command));
  if (!process.ok()) return process.status();
  const absl::StatusOr<std::string> line = process->ReadLine();
  if (!line.ok()) return line.status();
  int port = 0;
  if (!line->starts_with("listening on ") ||
      !absl::SimpleAtoi(line->substr(line->rfind(':') + 1), &port)) {
    return absl::InternalError(
        absl::StrCat("expected 'listening on HOST:PORT', but the server said '",
                     *line, "'"));
  }
  return EchoServer{*std::move(process), static_cast<uint16_t>(port)};
}

}  // namespace pollen::bench
