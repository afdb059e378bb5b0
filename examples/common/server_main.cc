#include "pollen/examples/common/server_main.h"

#include <sys/resource.h>

#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/flags/flag.h"
#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/flags/usage_config.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "pollen/runtime/flags.h"

ABSL_FLAG(std::string, host, "127.0.0.1", "The address to listen on");
ABSL_FLAG(int, port, 7000, "The port to listen on; 0 picks a free one");

namespace examples {
namespace {

// The usual soft limit of 1024 is there for select(), which Pollen never calls.
void AllowAllDescriptors() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

absl::Status Run(const std::vector<char*>& arguments, const Server& serve) {
  if (arguments.size() > 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("unexpected argument \"", arguments[1], "\"; see --help"));
  }
  AllowAllDescriptors();
  POLLEN_ASSIGN_OR_RETURN(const auto address, pollen::SocketAddress::Parse(
                                                  absl::GetFlag(FLAGS_host),
                                                  absl::GetFlag(FLAGS_port)));
  POLLEN_ASSIGN_OR_RETURN(auto runtime, pollen::MakeRuntimeFromFlags());
  POLLEN_ASSIGN_OR_RETURN(auto listener,
                          runtime.BlockOn(pollen::TcpListener::Bind(address)));
  std::cout << "listening on " << listener.local_address() << '\n'
            << std::flush;
  return runtime.BlockOn(serve(std::move(listener), {}));
}

}  // namespace

int ServerMain(int argc, char** argv, const char* usage, const Server& serve) {
  absl::SetProgramUsageMessage(usage);
  // By default --help shows only the flags defined beside main().
  absl::FlagsUsageConfig help;
  help.contains_help_flags = [](auto file) {
    return file.find("absl/") == file.npos;
  };
  absl::SetFlagsUsageConfig(help);

  const absl::Status status = Run(absl::ParseCommandLine(argc, argv), serve);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

}  // namespace examples
