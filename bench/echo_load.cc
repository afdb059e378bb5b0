// The matrix's load generator, on its own: for profiling an echo server.

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <iostream>
#include <optional>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "pollen/bench/echo_client.h"
#include "pollen/bench/resources.h"

ABSL_FLAG(uint16_t, port, 0, "The server's port on 127.0.0.1. Required.");
ABSL_FLAG(int, connections, 64, "Connections, each with a message in flight.");
ABSL_FLAG(size_t, bytes, 64, "The size of a message.");
ABSL_FLAG(absl::Duration, duration, absl::Seconds(3), "How long to measure.");
ABSL_FLAG(absl::Duration, warm_up, absl::Milliseconds(100),
          "How long to run before measuring.");
ABSL_FLAG(bool, spin, false, "Never sleep. Use it with a core to spare.");
ABSL_FLAG(std::optional<pid_t>, server_pid, std::nullopt,
          "Report this process's CPU time for each request.");

namespace pollen::bench {
namespace {

absl::Status Run() {
  const EchoOptions options = {.port = absl::GetFlag(FLAGS_port),
                               .message_bytes = absl::GetFlag(FLAGS_bytes),
                               .spin = absl::GetFlag(FLAGS_spin)};
  const int connections = absl::GetFlag(FLAGS_connections);
  const absl::Duration warm_up = absl::GetFlag(FLAGS_warm_up);
  const absl::Duration duration = absl::GetFlag(FLAGS_duration);
  const std::optional<pid_t> server = absl::GetFlag(FLAGS_server_pid);
  if (options.port == 0 || options.message_bytes == 0 || connections < 1) {
    return absl::InvalidArgumentError(
        "--port, --bytes and --connections must each be at least 1");
  }
  // Every latency is kept, which takes about 100 MB a minute.
  if (warm_up + duration > absl::Minutes(10)) {
    return absl::InvalidArgumentError(
        "--warm_up and --duration may add up to 10m at most");
  }

  RaiseDescriptorLimit();
  EchoClient client(options);
  if (absl::Status status = client.Connect(connections); !status.ok()) {
    return status;
  }
  const absl::StatusOr<EchoResult> result =
      client.Measure(warm_up, duration, server);
  if (!result.ok()) return result.status();
  absl::PrintF("%d requests, %.0f a second, p50 %.1f us, p99 %.1f us",
               result->requests, result->requests_per_second,
               absl::ToDoubleMicroseconds(result->p50),
               absl::ToDoubleMicroseconds(result->p99));
  if (server.has_value()) {
    absl::PrintF(", server CPU %.2f us a request",
                 absl::ToDoubleMicroseconds(result->server_cpu_per_request));
  }
  absl::PrintF("\n");
  return absl::OkStatus();
}

}  // namespace
}  // namespace pollen::bench

int main(int argc, char** argv) {
  absl::SetProgramUsageMessage("Loads an echo server on 127.0.0.1.");
  absl::ParseCommandLine(argc, argv);
  const absl::Status status = pollen::bench::Run();
  if (!status.ok()) std::cerr << "echo_load: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
