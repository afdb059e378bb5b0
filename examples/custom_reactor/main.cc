// Registers a reactor of its own, selects it by name, and sends a line over it.
// The usual flags choose the executor, or another reactor.

#include <array>
#include <cstddef>
#include <iostream>
#include <string_view>

#include "absl/flags/parse.h"
#include "absl/status/status.h"
#include "pollen/examples/custom_reactor/poll_reactor.h"
#include "pollen/pollen.h"
#include "pollen/runtime/flags.h"

namespace {

using pollen::Async;
using pollen::TcpListener;
using pollen::TcpStream;

Async<absl::Status> Greet(pollen::SocketAddress address) {
  POLLEN_CO_ASSIGN_OR_RETURN(auto peer, co_await TcpStream::Connect(address));
  co_return co_await peer.WriteAll("hello\n");
}

Async<absl::Status> PrintGreeting() {
  POLLEN_CO_ASSIGN_OR_RETURN(auto listener,
                             co_await TcpListener::Bind("127.0.0.1:0"));
  auto greeter = pollen::Spawn(Greet, listener.local_address());
  POLLEN_CO_ASSIGN_OR_RETURN(auto peer, co_await listener.Accept());
  std::array<char, 64> buffer;
  while (true) {
    POLLEN_CO_ASSIGN_OR_RETURN(const size_t n, co_await peer.Read(buffer));
    if (n == 0) co_return co_await greeter;
    std::cout << std::string_view(buffer.data(), n);
  }
}

absl::Status Run() {
  POLLEN_RETURN_IF_ERROR(pollen::RegisterReactor(examples::PollReactor{}));
  pollen::RuntimeOptions options = pollen::RuntimeOptionsFromFlags();
  if (options.reactor == "auto") options.reactor = "poll";
  POLLEN_ASSIGN_OR_RETURN(auto runtime, pollen::MakeRuntime(options));
  std::cout << runtime.executor_name() << "+" << runtime.reactor_name() << ": ";
  return runtime.BlockOn(PrintGreeting());
}

}  // namespace

int main(int argc, char** argv) {
  absl::ParseCommandLine(argc, argv);
  const absl::Status status = Run();
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
