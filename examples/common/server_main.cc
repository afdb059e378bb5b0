#include "pollen/examples/common/server_main.h"

#include <sys/resource.h>

#include <csignal>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "pollen/os/signals.h"
#include "pollen/pollen.h"
#include "pollen/runtime/flags.h"

ABSL_FLAG(std::string, host, "127.0.0.1", "The address to listen on");
ABSL_FLAG(int, port, 7000, "The port to listen on; 0 picks a free one");
ABSL_FLAG(examples::Period, grace, {absl::Seconds(5)},
          "How long busy connections may go on after SIGTERM or SIGINT");

namespace examples {
namespace {

// The usual soft limit of 1024 is there for select(), which Pollen never calls.
void AllowAllDescriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

// Finishes when the server has had its time to drain.
pollen::Async<absl::Status> AwaitSignals(pollen::Signals& signals,
                                         pollen::CancellationToken stop) {
  POLLEN_CO_RETURN_IF_ERROR((co_await signals.Next()).status());
  stop.Cancel();
  co_await Select(pollen::Sleep(absl::GetFlag(FLAGS_grace).value),
                  signals.Next());
  co_return absl::OkStatus();
}

absl::Status Run(const std::vector<char*>& arguments,
                 const std::function<absl::StatusOr<Server>()>& prepare) {
  if (arguments.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("unexpected argument \"", arguments[1], "\"; see --help"));
  }
  AllowAllDescriptors();
  POLLEN_ASSIGN_OR_RETURN(const Server serve, prepare());
  POLLEN_ASSIGN_OR_RETURN(const auto address, pollen::SocketAddress::Parse(
                                                  absl::GetFlag(FLAGS_host),
                                                  absl::GetFlag(FLAGS_port)));
  POLLEN_ASSIGN_OR_RETURN(auto signals,
                          pollen::Signals::Listen({SIGTERM, SIGINT}));
  POLLEN_ASSIGN_OR_RETURN(auto runtime, pollen::MakeRuntimeFromFlags());
  POLLEN_ASSIGN_OR_RETURN(auto listener,
                          runtime.BlockOn(pollen::TcpListener::Bind(address)));
  std::cout << "listening on " << listener.local_address() << '\n'
            << std::flush;

  const pollen::CancellationToken stop;
  const auto first = runtime.BlockOn(
      Select(serve(std::move(listener), stop), AwaitSignals(signals, stop)));
  return first.index() == 0 ? std::get<0>(first) : std::get<1>(first);
}

}  // namespace

int ServerMain(int argc, char** argv, const char* usage, const Server& serve) {
  return ServerMain(argc, argv, usage, [&serve] { return serve; });
}

int ServerMain(int argc, char** argv, const char* usage,
               const std::function<absl::StatusOr<Server>()>& prepare) {
  absl::SetProgramUsageMessage(usage);
  // By default --help shows only the flags defined beside main().
  absl::FlagsUsageConfig help;
  help.contains_help_flags = [](auto file) {
    return file.find("absl/") == file.npos;
  };
  absl::SetFlagsUsageConfig(help);

  const absl::Status status = Run(absl::ParseCommandLine(argc, argv), prepare);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

bool AbslParseFlag(std::string_view text, Period* period, std::string* error) {
  if ((absl::ParseDuration(text, &period->value) ||
       absl::ParseDuration(absl::StrCat(text, "s"), &period->value)) &&
      period->value >= absl::ZeroDuration()) {
    return true;
  }
  *error = "expected a length of time, such as 30, 250ms, 2m or inf";
  return false;
}

std::string AbslUnparseFlag(Period period) {
  return absl::FormatDuration(period.value);
}

}  // namespace examples
