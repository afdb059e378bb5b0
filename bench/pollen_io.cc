// Routines on sockets and files. Both ends of a connection are tasks of the
// runtime under test.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/bench/payload.h"
#include "pollen/bench/pollen_routines.h"
#include "pollen/net/tls/tls.h"
#include "pollen/os/fs/file.h"
#include "pollen/pollen.h"

namespace pollen::bench {
namespace {

constexpr std::string_view kAnyPort = "127.0.0.1:0";

// An error ends the worker, since the task's partner would wait for ever.
[[noreturn]] void Fail(std::string_view why) {
  std::cerr << "pollen_worker: " << why << "\n";
  std::_Exit(1);
}

void Must(const absl::Status& status) {
  if (!status.ok()) Fail(status.message());
}

template <typename T>
T Must(absl::StatusOr<T>&& result) {
  Must(result.status());
  return *std::move(result);
}

// Gives `count`, once that much of `buffer` has passed IsIntact.
int64_t Checked(std::string_view buffer, size_t count, int64_t offset,
                int64_t size) {
  if (!IsIntact(buffer.substr(0, count), offset, size)) Fail("wrong bytes");
  return static_cast<int64_t>(count);
}

struct Connection {
  TcpStream client;
  TcpStream server;
};

Async<Connection> Connected() {
  TcpListener listener = Must(co_await TcpListener::Bind(kAnyPort));
  TcpStream client =
      Must(co_await TcpStream::Connect(listener.local_address()));
  TcpStream server = Must(co_await listener.Accept());
  co_return Connection{std::move(client), std::move(server)};
}

// The server closes first, and the client answers with a reset. So nothing is
// left in TIME_WAIT, to use up ports or to slow the next contender.
Async<int64_t> Call(SocketAddress address, int64_t count) {
  std::string byte(1, '\0');
  int64_t ended = 0;
  for (int64_t i = 0; i < count; ++i) {
    TcpStream stream = Must(co_await TcpStream::Connect(address));
    if (Must(co_await stream.Read(byte)) == 0) ++ended;
    stream.ResetOnClose();
  }
  co_return ended;
}

Async<void> AcceptAndClose(TcpListener listener, int64_t count) {
  for (int64_t i = 0; i < count; ++i) Must(co_await listener.Accept());
}

template <auto kServe, auto kCall>
Async<int64_t> Connects(int64_t clients, int64_t count) {
  TcpListener listener = Must(co_await TcpListener::Bind(kAnyPort));
  const SocketAddress address = listener.local_address();
  auto server = Spawn(kServe(std::move(listener), clients * count));
  const int64_t done = co_await SumOfTasks<kCall>(clients, address, count);
  co_await server;
  co_return done;
}

Async<void> Send(Writer auto out, std::string bytes, int64_t count) {
  for (int64_t i = 0; i < count; ++i) Must(co_await WriteAll(out, bytes));
  Must(co_await out.Shutdown());
}

// Makes `count` writes of `size` bytes, and gives how many bytes arrived.
Async<int64_t> Transfer(Writer auto out, Reader auto in, int64_t size,
                        int64_t count) {
  auto sender = Spawn(Send(std::move(out), Payload(size), count));
  std::string buffer(kReceiveBuffer, '\0');
  int64_t received = 0;
  while (true) {
    const size_t read = Must(co_await in.Read(buffer));
    if (read == 0) break;
    received += Checked(buffer, read, received, size);
  }
  {
    const auto closed = std::move(in);  // A TLS Shutdown waits to hear of it.
  }
  co_await sender;
  co_return received;
}

Async<int64_t> Bulk(int64_t size, int64_t count) {
  auto [out, in] = co_await Connected();
  co_return co_await Transfer(std::move(out), std::move(in), size, count);
}

Async<int64_t> BufferedWrites(int64_t size, int64_t count) {
  auto [out, in] = co_await Connected();
  co_return co_await Transfer(BufWriter(std::move(out)), std::move(in), size,
                              count);
}

Async<Copied> Relay(TcpStream front, TcpStream back) {
  co_return Must(co_await CopyBidirectional(front, back));
}

Async<int64_t> Proxy(int64_t size, int64_t count) {
  auto [out, front] = co_await Connected();
  auto [back, in] = co_await Connected();
  auto hop = Spawn(Relay(std::move(front), std::move(back)));
  const int64_t received =
      co_await Transfer(std::move(out), std::move(in), size, count);
  const Copied copied = co_await hop;
  if (std::cmp_not_equal(copied.a_to_b, received) || copied.b_to_a != 0) {
    Fail("the proxy miscounted");
  }
  co_return received;
}

// `size` includes the newline.
Async<int64_t> Lines(int64_t size, int64_t count) {
  auto [out, in] = co_await Connected();
  std::string block;
  for (int64_t i = 0; i < kLineBlock / size; ++i) {
    block.append(size - 1, 'x').push_back('\n');
  }
  auto sender = Spawn(Send(std::move(out), std::move(block), count));
  BufReader lines(in);
  int64_t whole = 0;
  for (std::string line; Must(co_await lines.ReadLine(line));) {
    if (std::ssize(line) == size - 1) ++whole;
  }
  co_await sender;
  co_return whole;
}

Async<void> Reflect(UdpSocket socket, int64_t size, int64_t datagrams) {
  std::string buffer(size, '\0');
  for (int64_t i = 0; i < datagrams; ++i) {
    const Datagram got = Must(co_await socket.RecvFrom(buffer));
    Must(co_await socket.SendTo({buffer.data(), got.size}, got.sender));
  }
}

// A lost datagram leaves the worker silent, which fails the measurement.
Async<int64_t> Udp(int64_t size, int64_t count) {
  UdpSocket server = Must(co_await UdpSocket::Bind(kAnyPort));
  UdpSocket client = Must(co_await UdpSocket::Bind(kAnyPort));
  Must(co_await client.Connect(server.local_address()));
  auto reflector = Spawn(Reflect(std::move(server), size, kBurst * count));
  const std::string bytes = Payload(size);
  std::string buffer(size, '\0');
  int64_t received = 0;
  for (int64_t i = 0; i < count; ++i) {
    for (int j = 0; j < kBurst; ++j) Must(co_await client.Send(bytes));
    for (int j = 0; j < kBurst; ++j) {
      const Datagram got = Must(co_await client.RecvFrom(buffer));
      received += Checked(buffer, got.size, 0, size);
    }
  }
  co_await reflector;
  co_return received;
}

struct Tls {
  TlsClient client;
  TlsServer server;
};

// Made once, during the warm-up.
const Tls& SharedTls() {
  const auto pem = [](const char* name) { return Pem::File(InputPath(name)); };
  static const absl::NoDestructor<Tls> kTls(Tls{
      Must(TlsClient::Create({.trust_roots = pem("POLLEN_BENCH_ROOTS")})),
      Must(TlsServer::Create({.credentials = {pem("POLLEN_BENCH_CERTIFICATE"),
                                              pem("POLLEN_BENCH_KEY")}}))});
  return *kTls;
}

// Reading the server's byte also takes in its session ticket.
Async<int64_t> CallTls(SocketAddress address, int64_t count) {
  std::string byte(1, '\0');
  int64_t greeted = 0;
  for (int64_t i = 0; i < count; ++i) {
    TcpStream tcp = Must(co_await TcpStream::Connect(address));
    TlsStream<TcpStream> stream =
        Must(co_await SharedTls().client.Connect(std::move(tcp), kTlsHost));
    if (Must(co_await stream.Read(byte)) == 1 && byte == "!") ++greeted;
    stream.inner().ResetOnClose();
  }
  co_return greeted;
}

Async<void> Greet(TcpStream tcp) {
  TlsStream<TcpStream> stream =
      Must(co_await SharedTls().server.Accept(std::move(tcp)));
  Must(co_await stream.WriteAll("!"));
}

Async<void> AcceptAndGreet(TcpListener listener, int64_t count) {
  TaskGroup<void> connections;
  for (int64_t i = 0; i < count; ++i) {
    connections.Spawn(Greet(Must(co_await listener.Accept())));
  }
  co_await connections.Join();
}

// From the server to the client.
Async<int64_t> TlsBulk(int64_t size, int64_t count) {
  auto [client, server] = co_await Connected();
  auto [in, out] =
      co_await Join(SharedTls().client.Connect(std::move(client), kTlsHost),
                    SharedTls().server.Accept(std::move(server)));
  co_return co_await Transfer(Must(std::move(out)), Must(std::move(in)), size,
                              count);
}

// Reads blocks of `size`, each `kStride` blocks after the last, wrapping round.
template <int64_t kStride>
Async<int64_t> FileReads(int64_t size, int64_t count) {
  File file = Must(co_await File::Open(InputPath("POLLEN_BENCH_DATA")));
  const auto length = static_cast<int64_t>(Must(co_await file.Size()));
  const int64_t blocks = length / size;
  std::string buffer(size, '\0');
  int64_t total = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t offset = i * kStride % blocks * size;
    const size_t read = Must(co_await file.ReadAt(buffer, offset));
    total += Checked(buffer, read, offset, length);
  }
  co_return total;
}

}  // namespace

Routines IoRoutines() {
  return {
      {"connect", Connects<AcceptAndClose, Call>},
      {"tcp_bulk", Bulk},
      {"buffered_writes", BufferedWrites},
      {"proxy", Proxy},
      {"lines", Lines},
      {"udp", Udp},
      {"tls_handshake", Connects<AcceptAndGreet, CallTls>},
      {"tls_bulk", TlsBulk},
      {"file_random", FileReads<7919>},
      {"file_sequential", FileReads<1>},
  };
}

}  // namespace pollen::bench
