// The socket routines of bench/pollen_io.cc, in the same shapes. Each socket is
// used by one task, so none needs a strand.

// The linter also reads this file, on machines that have no Asio.
#if __has_include(<asio.hpp>)

#include <asio.hpp>
#include <asio/ssl.hpp>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include "pollen/bench/payload.h"
#include "pollen/bench/peers/asio_routines.h"

namespace pollen::bench {
namespace {

using asio::ip::tcp;
using asio::ip::udp;
using Acceptor = tcp::acceptor::rebind_executor<Executor>::other;
using Socket = tcp::socket::rebind_executor<Executor>::other;
using UdpSocket = udp::socket::rebind_executor<Executor>::other;
using TlsStream = asio::ssl::stream<Socket>;
using Counter = std::atomic<int64_t>;
template <typename T>
using Awaitable = asio::awaitable<T, Executor>;

constexpr auto kNoThrow = asio::as_tuple(asio::deferred);

int64_t Checked(std::string_view buffer, size_t count, int64_t offset,
                int64_t size) {
  if (!IsIntact(buffer.substr(0, count), offset, size)) {
    throw std::runtime_error("wrong bytes");
  }
  return static_cast<int64_t>(count);
}

// Runs both as tasks, and gives the sum of their results.
Task Both(Executor executor, Task first, Task second) {
  co_return co_await SumOfTasks<Counter>(executor, 2, [&](int64_t i) {
    return std::move(i == 0 ? first : second);
  });
}

// Accepted sockets inherit no-delay.
Acceptor Listen(Executor executor) {
  Acceptor acceptor(executor, {asio::ip::address_v4::loopback(), 0});
  acceptor.set_option(tcp::no_delay(true));
  return acceptor;
}

Awaitable<Socket> Connect(Executor executor, tcp::endpoint address) {
  Socket socket(executor);
  co_await socket.async_connect(address);
  socket.set_option(tcp::no_delay(true));
  co_return socket;
}

// Asio's destructor would undo the option.
void Abort(Socket& socket) {
  socket.set_option(tcp::socket::linger(true, 0));
  socket.close();
}

Task Call(Executor executor, tcp::endpoint address, int64_t count) {
  char byte = 0;
  int64_t ended = 0;
  for (int64_t i = 0; i < count; ++i) {
    Socket socket = co_await Connect(executor, address);
    const auto [error, read] =
        co_await socket.async_read_some(asio::buffer(&byte, 1), kNoThrow);
    if (error == asio::error::eof) ++ended;
    Abort(socket);
  }
  co_return ended;
}

Task AcceptAndClose(Acceptor& acceptor, int64_t count) {
  for (int64_t i = 0; i < count; ++i) co_await acceptor.async_accept();
  co_return 0;
}

template <auto kServe, auto kCall>
Task Connects(Executor executor, int64_t clients, int64_t count) {
  Acceptor acceptor = Listen(executor);
  const tcp::endpoint address = acceptor.local_endpoint();
  co_return co_await SumOfTasks<Counter>(executor, clients + 1, [&](int64_t i) {
    return i == 0 ? kServe(acceptor, clients * count)
                  : kCall(executor, address, count);
  });
}

// By default async_write gives the socket no more than 64 KiB at a time.
size_t Unlimited(const asio::error_code& error, size_t /*sent*/) {
  return error ? 0 : SIZE_MAX;
}

Task Send(auto& out, int64_t size, int64_t count) {
  const std::string bytes = Payload(size);
  for (int64_t i = 0; i < count; ++i) {
    co_await asio::async_write(out, asio::buffer(bytes), Unlimited);
  }
  co_return 0;
}

// It stops at the count, because a TLS shutdown would wait for the other side.
Task Receive(auto& in, int64_t size, int64_t count) {
  std::string buffer(kReceiveBuffer, '\0');
  int64_t received = 0;
  while (received < size * count) {
    const size_t read = co_await in.async_read_some(asio::buffer(buffer));
    received += Checked(buffer, read, received, size);
  }
  co_return received;
}

Task Bulk(Executor executor, int64_t size, int64_t count) {
  Acceptor acceptor = Listen(executor);
  Socket out = co_await Connect(executor, acceptor.local_endpoint());
  Socket in = co_await acceptor.async_accept();
  co_return co_await Both(executor, Send(out, size, count),
                          Receive(in, size, count));
}

Task Reflect(UdpSocket& socket, int64_t size, int64_t datagrams) {
  std::string buffer(size, '\0');
  udp::endpoint sender;
  for (int64_t i = 0; i < datagrams; ++i) {
    const size_t read =
        co_await socket.async_receive_from(asio::buffer(buffer), sender);
    co_await socket.async_send_to(asio::buffer(buffer, read), sender);
  }
  co_return 0;
}

Task Bursts(UdpSocket& socket, int64_t size, int64_t count) {
  const std::string bytes = Payload(size);
  std::string buffer(size, '\0');
  int64_t received = 0;
  for (int64_t i = 0; i < count; ++i) {
    for (int j = 0; j < kBurst; ++j) {
      co_await socket.async_send(asio::buffer(bytes));
    }
    for (int j = 0; j < kBurst; ++j) {
      const size_t read = co_await socket.async_receive(asio::buffer(buffer));
      received += Checked(buffer, read, 0, size);
    }
  }
  co_return received;
}

Task Udp(Executor executor, int64_t size, int64_t count) {
  const udp::endpoint any_port(asio::ip::address_v4::loopback(), 0);
  UdpSocket server(executor, any_port);
  UdpSocket client(executor, any_port);
  client.connect(server.local_endpoint());
  co_return co_await Both(executor, Reflect(server, size, kBurst * count),
                          Bursts(client, size, count));
}

// With the settings of net/tls/tls.cc. The version, cipher and key exchange are
// the library's defaults, there as here.
asio::ssl::context NewContext(bool is_server) {
  asio::ssl::context context(asio::ssl::context::tls);
  SSL_CTX* const library = context.native_handle();
  SSL_CTX_set_min_proto_version(library, TLS1_2_VERSION);
  SSL_CTX_set_cipher_list(library, "ECDHE+AESGCM:ECDHE+CHACHA20");
  SSL_CTX_set_options(library, SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(library, SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(library, SSL_SESS_CACHE_OFF);
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(library),
                              X509_V_FLAG_PARTIAL_CHAIN);
  if (is_server) {
    context.use_certificate_chain_file(InputPath("POLLEN_BENCH_CERTIFICATE"));
    context.use_private_key_file(InputPath("POLLEN_BENCH_KEY"),
                                 asio::ssl::context::pem);
    SSL_CTX_set_num_tickets(library, 1);
  } else {
    context.load_verify_file(InputPath("POLLEN_BENCH_ROOTS"));
    context.set_verify_mode(asio::ssl::verify_peer);
  }
  return context;
}

TlsStream ServerSide(Socket socket) {
  static asio::ssl::context context = NewContext(/*is_server=*/true);
  return {std::move(socket), context};
}

TlsStream ClientSide(Socket socket) {
  static asio::ssl::context context = NewContext(/*is_server=*/false);
  TlsStream stream(std::move(socket), context);
  SSL_set_tlsext_host_name(stream.native_handle(), kTlsHost);
  SSL_set1_host(stream.native_handle(), kTlsHost);
  return stream;
}

Task CallTls(Executor executor, tcp::endpoint address, int64_t count) {
  char byte = 0;
  int64_t greeted = 0;
  for (int64_t i = 0; i < count; ++i) {
    TlsStream stream = ClientSide(co_await Connect(executor, address));
    co_await stream.async_handshake(TlsStream::client);
    const size_t read = co_await stream.async_read_some(asio::buffer(&byte, 1));
    if (read == 1 && byte == '!') ++greeted;
    Abort(stream.next_layer());
  }
  co_return greeted;
}

Awaitable<void> Greet(Socket socket) {
  TlsStream stream = ServerSide(std::move(socket));
  co_await stream.async_handshake(TlsStream::server);
  co_await asio::async_write(stream, asio::buffer("!", 1));
}

Task AcceptAndGreet(Acceptor& acceptor, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    asio::co_spawn(acceptor.get_executor(),
                   Greet(co_await acceptor.async_accept()), Rethrow);
  }
  co_return 0;
}

Task AfterHandshake(TlsStream& stream, TlsStream::handshake_type side,
                    Task then) {
  co_await stream.async_handshake(side);
  co_return co_await std::move(then);
}

Task TlsBulk(Executor executor, int64_t size, int64_t count) {
  Acceptor acceptor = Listen(executor);
  TlsStream in =
      ClientSide(co_await Connect(executor, acceptor.local_endpoint()));
  TlsStream out = ServerSide(co_await acceptor.async_accept());
  co_return co_await Both(
      executor, AfterHandshake(out, TlsStream::server, Send(out, size, count)),
      AfterHandshake(in, TlsStream::client, Receive(in, size, count)));
}

}  // namespace

Routine FindIoRoutine(std::string_view name) {
  const std::map<std::string_view, Routine> routines = {
      {"connect", Connects<AcceptAndClose, Call>},
      {"tcp_bulk", Bulk},
      {"udp", Udp},
      {"tls_handshake", Connects<AcceptAndGreet, CallTls>},
      {"tls_bulk", TlsBulk},
  };
  const auto found = routines.find(name);
  return found == routines.end() ? nullptr : found->second;
}

}  // namespace pollen::bench

#endif  // __has_include(<asio.hpp>)
