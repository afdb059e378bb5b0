#include "pollen/bench/echo_methods.h"

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/bench/child_process.h"
#include "pollen/bench/contender.h"
#include "pollen/bench/echo_client.h"
#include "pollen/bench/echo_server.h"
#include "pollen/bench/resources.h"
#include "pollen/bench/workload.h"

namespace pollen::bench {
namespace {

constexpr int kOtherDescriptors = 100;

// Places a server and a client with no connections yet, and gives both to
// `use`.
absl::StatusOr<Sample> WithServer(const Contender& contender,
                                  const EchoLoad& load, auto use) {
  if (contender.server.empty()) return absl::UnimplementedError("no server");
  if (const int needed = load.connections + kOtherDescriptors;
      RaiseDescriptorLimit() < needed) {
    return absl::ResourceExhaustedError(
        absl::StrCat("needs a hard limit of ", needed, " open files"));
  }
  Command command = contender.server;
  if (load.spin) {
    command.insert(command.end(), contender.spin_flags.begin(),
                   contender.spin_flags.end());
  }
  const std::vector<int> cpus = AllowedCpus();
  const std::vector<int> server_cpus = ServerCpus(cpus, contender.threads);
  const absl::Cleanup unpin = [&] { RunOnCpus(cpus).IgnoreError(); };

  // Outlives the server, so that TIME_WAIT holds one port and not thousands.
  std::optional<EchoClient> client;
  if (absl::Status status = RunOnCpus(server_cpus); !status.ok()) return status;
  const absl::StatusOr<EchoServer> server = StartEchoServer(std::move(command));
  if (!server.ok()) return server.status();
  if (absl::Status status = RunOnCpus({cpus.back()}); !status.ok()) {
    return status;
  }
  client.emplace(EchoOptions{.port = server->port,
                             .message_bytes = load.bytes,
                             .spin = server_cpus.back() != cpus.back()});
  return use(*client, server->process.pid());
}

absl::StatusOr<Sample> MeasureSpeed(EchoClient& client, pid_t server,
                                    int connections, absl::Duration window) {
  if (absl::Status status = client.Connect(connections); !status.ok()) {
    return status;
  }
  const absl::StatusOr<EchoResult> result =
      client.Measure(window / 3, window, server);
  if (!result.ok()) return result.status();
  return Sample{result->requests_per_second / 1000,
                absl::ToDoubleMicroseconds(result->p50),
                absl::ToDoubleMicroseconds(result->p99),
                absl::ToDoubleMicroseconds(result->server_cpu_per_request)};
}

absl::StatusOr<int64_t> ResidentAfterConnecting(EchoClient& client,
                                                pid_t server, int connections) {
  if (absl::Status status = client.Connect(connections); !status.ok()) {
    return status;
  }
  return ResidentBytes(server);
}

}  // namespace

Method EchoSpeed(EchoLoad load) {
  return {{{"k req/s", Metric::kHigher},
           {"p50 us", Metric::kNotCompared},
           {"p99 us", Metric::kNotCompared},
           {"CPU us"}},
          [load](const Contender& contender, const Settings& settings) {
            EchoLoad scaled = load;
            scaled.connections = settings.Scaled(load.connections);
            return WithServer(
                contender, scaled, [&](EchoClient& client, pid_t server) {
                  return MeasureSpeed(client, server, scaled.connections,
                                      settings.window);
                });
          }};
}

Method BytesPerIdleConnection(int connections) {
  auto measure = [connections](const Contender& contender,
                               const Settings& settings) {
    const int counted = settings.Scaled(connections);
    // These come first and pay the fixed costs, such as filling a buffer pool.
    const int uncounted = counted / 2;
    return WithServer(
        contender, {.bytes = 64, .connections = uncounted + counted},
        [&](EchoClient& client, pid_t server) -> absl::StatusOr<Sample> {
          const auto before =
              ResidentAfterConnecting(client, server, uncounted);
          if (!before.ok()) return before.status();
          const auto after = ResidentAfterConnecting(client, server, counted);
          if (!after.ok()) return after.status();
          return Sample{static_cast<double>(*after - *before) / counted};
        });
  };
  return {{{"bytes"}}, measure};
}

}  // namespace pollen::bench
