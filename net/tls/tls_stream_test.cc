// Reading and writing: by hand in memory, and over TCP on every pairing.

#include "pollen/net/tls/tls_stream.h"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "pollen/conformance/fixture.h"
#include "pollen/conformance/support.h"
#include "pollen/net/byte_stream.h"
#include "pollen/net/tls/internal/openssl.h"
#include "pollen/net/tls/internal/test_support.h"
#include "pollen/net/tls/tls.h"
#include "pollen/pollen.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::tls_testing {
namespace {

using enum absl::StatusCode;
using conformance::Pattern;
using Stream = TlsStream<TcpStream>;

static_assert(ByteStream<Stream>);

constexpr size_t kNoLimit = size_t{1} << 30;

class TlsWireTest : public testing::Test, protected Wires {
 protected:
  void SetUp() override {
    auto [connected, accepted] = Shake(Client(), Server());
    client_.emplace(std::move(connected).value());
    server_.emplace(std::move(accepted).value());
  }

  std::optional<TlsStream<WireStream>> client_;
  std::optional<TlsStream<WireStream>> server_;
  std::array<char, 64> buffer_{};
};

TEST_F(TlsWireTest, HalfCloses) {
  ASSERT_EQ(Finish(SendAndEnd(*client_, "ask")), absl::OkStatus());
  EXPECT_TRUE(up.ended);
  EXPECT_EQ(Finish(client_->Shutdown()), absl::OkStatus());
  EXPECT_EQ(ErrnoOf(Finish(client_->WriteAll("more"))), EPIPE);
  EXPECT_EQ(Finish(ReadToEnd(*server_, kNoLimit)).value(), "ask");
  EXPECT_EQ(Finish(server_->Read(buffer_)).value(), 0U);
  ASSERT_EQ(Finish(SendAndEnd(*server_, "answer")), absl::OkStatus());
  EXPECT_EQ(Finish(client_->Read({})).value(), 0U);
  EXPECT_EQ(Finish(client_->ReadChunk()).value().view(), "answer");
  EXPECT_TRUE(Finish(client_->ReadChunk()).value().empty());
}

TEST_F(TlsWireTest, TruncationIsAnErrorAfterTheLastWholeRecord) {
  ASSERT_EQ(Finish(client_->WriteAll("whole")), absl::OkStatus());
  ASSERT_EQ(Finish(client_->WriteAll("cut")), absl::OkStatus());
  up.bytes.pop_back();
  up.End();
  EXPECT_EQ(Finish(server_->Read(buffer_)).value(), 5U);
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(
        Fails(Finish(server_->Read(buffer_)).status(), kDataLoss, "truncated"));
  }
}

TEST_F(TlsWireTest, AForgedRecordEndsBothDirectionsOnBothSides) {
  ASSERT_EQ(Finish(client_->WriteAll("text")), absl::OkStatus());
  up.bytes.back() ^= 1;
  const absl::Status error = Finish(server_->Read(buffer_)).status();
  EXPECT_TRUE(Fails(error, kAborted, "bad record mac"));
  EXPECT_EQ(Finish(server_->Read(buffer_)).status(), error);
  EXPECT_EQ(Finish(server_->Write("a")).status(), error);
  EXPECT_EQ(Finish(server_->Shutdown()), error);
  EXPECT_TRUE(
      Fails(Finish(client_->Read(buffer_)).status(), kAborted, "alert"));
}

TEST_F(TlsWireTest, AForgedRecordEndsABlockedWrite) {
  down.capacity = 0;
  ByHand write(server_->WriteAll("never read"));
  ASSERT_TRUE(write.Run().is_pending());
  ASSERT_EQ(Finish(client_->WriteAll("good")), absl::OkStatus());
  ASSERT_EQ(Finish(client_->WriteAll("text")), absl::OkStatus());
  up.bytes.back() ^= 1;
  EXPECT_EQ(Finish(server_->Read(buffer_)).value(), 4U);
  const Poll<absl::Status> written = write.Run();
  ASSERT_TRUE(written.is_ready());
  EXPECT_EQ(*written, Finish(server_->Read(buffer_)).status());
}

TEST_F(TlsWireTest, AFailedWriteSticksAndSparesThePeersLastWords) {
  ASSERT_EQ(Finish(SendAndEnd(*client_, "bye")), absl::OkStatus());
  const absl::Status broken = absl::UnavailableError("broken");
  down.write_error = broken;
  EXPECT_EQ(Finish(server_->Write("a")).status(), broken);
  down.write_error = absl::OkStatus();
  EXPECT_EQ(Finish(server_->WriteAll("b")), broken);
  EXPECT_EQ(Finish(ReadToEnd(*server_, kNoLimit)).value(), "bye");
}

TEST_F(TlsWireTest, DroppedOperationsLoseAndRepeatNothing) {
  up.capacity = 7;
  const std::string text = Pattern(2000);
  std::string received;
  int dropped_writes = 0;
  for (size_t sent = 0; received.size() < text.size();) {
    // A different length each time, as a retry need not repeat a dropped write.
    const auto piece =
        std::string_view(text).substr(sent, 1 + dropped_writes % 90);
    if (const auto taken = ByHand(client_->Write(piece)).Run();
        taken.is_ready()) {
      sent += taken->value();
    } else {
      ASSERT_LT(++dropped_writes, 10'000);
    }
    if (const auto count = ByHand(server_->Read(buffer_)).Run();
        count.is_ready()) {
      received.append(buffer_.data(), count->value());
    }
  }
  EXPECT_EQ(received, text);
  EXPECT_GT(dropped_writes, 100);
}

TEST_F(TlsWireTest, WriteAllLeavesNothingBehindInEitherLayer) {
  down.capacity = 1000;
  const std::string text = Pattern(100'000);
  ByHand receive(Receive(*client_, text.size() + 4));
  {
    ByHand write(server_->WriteAll(text));
    while (write.Run().is_pending()) ASSERT_TRUE(receive.Run().is_pending());
  }
  ASSERT_TRUE(receive.Run().is_pending());
  down.holds_until_flush = true;
  ASSERT_EQ(Finish(server_->WriteAll("tail")), absl::OkStatus());
  server_.reset();
  const auto received = receive.Run();
  ASSERT_TRUE(received.is_ready());
  EXPECT_TRUE(received->value() == text + "tail");
}

TEST_F(TlsWireTest, AWaitingReaderSendsWhatAWriteLeftBehind) {
  down.capacity = 10;
  ByHand reader(server_->Read(buffer_));
  ASSERT_TRUE(reader.Run().is_pending());
  ASSERT_EQ(Finish(server_->Write("question")).value(), 8U);
  ByHand peer(Receive(*client_, 8));
  for (int turns = 0; peer.Run().is_pending(); ++turns) {
    ASSERT_LT(turns, 1000);
    ASSERT_TRUE(reader.Run().is_pending());
  }
}

TEST_F(TlsWireTest, AWriterDoesNotDependOnAReaderThatIsNotPolled) {
  down.capacity = 10;
  ASSERT_EQ(Finish(server_->Write("one")).value(), 3U);
  ByHand reader(server_->Read(buffer_));
  ASSERT_TRUE(reader.Run().is_pending());
  auto [written, read] =
      Finish(Join(server_->WriteAll("two"), Receive(*client_, 6)));
  EXPECT_EQ(read.value(), "onetwo");
}

TEST_F(TlsWireTest, GathersRecordsAndBoundsWhatItHolds) {
  const std::string text = Pattern(size_t{1} << 20);
  up.writes = 0;
  EXPECT_EQ(Finish(client_->Write(text)).value(), size_t{64} << 10);
  EXPECT_EQ(up.writes, 1);
  up.capacity = 0;
  EXPECT_EQ(Finish(client_->Write(text)).value(), size_t{64} << 10);
  EXPECT_TRUE(ByHand(client_->Write(text)).Run().is_pending());
  // Nor does it read further ahead than one buffer.
  EXPECT_EQ(Finish(server_->Read(buffer_)).value(), buffer_.size());
  EXPECT_GE(up.bytes.size(), size_t{32} << 10);
}

TEST_F(TlsWireTest, RunsInsideItself) {
  auto [client, server] =
      Finish(Join(Client().Connect(*std::move(client_), "localhost"),
                  Server().Accept(*std::move(server_))));
  up.capacity = 5000;
  const std::string text = Pattern(200'000);
  auto [sent, received] = Finish(Join(SendAndEnd(client.value(), text),
                                      ReadToEnd(server.value(), kNoLimit)));
  EXPECT_TRUE(received.value() == text);
}

TEST_F(TlsWireTest, MisuseIsLoud) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  ByHand read(client_->Read(buffer_));
  ASSERT_TRUE(read.Run().is_pending());
  EXPECT_DEATH(client_.reset(), "destroyed while an operation");
}

// Small kernel buffers, so that little data fills a connection.
void SetBuffer(int fd, int name, int size) {
  EXPECT_EQ(setsockopt(fd, SOL_SOCKET, name, &size, sizeof(size)), 0);
}

class TlsTcpTest : public conformance::PairingTest {
 protected:
  struct Sockets {
    TcpStream near;
    TcpStream far;
  };

  Sockets NewSockets(int send_buffer, int receive_buffer) {
    TcpListener listener = BlockOn(conformance::Listen());
    SetBuffer(listener.native_handle(), SO_RCVBUF, receive_buffer);
    auto near = BlockOn(TcpStream::Connect(listener.local_address())).value();
    auto far = BlockOn(listener.Accept()).value();
    SetBuffer(near.native_handle(), SO_SNDBUF, send_buffer);
    SetBuffer(far.native_handle(), SO_SNDBUF, send_buffer);
    return {std::move(near), std::move(far)};
  }

  auto NewStreams() {
    auto [near, far] = NewSockets(32 << 10, 128 << 10);
    return BlockOn(Join(Client().Connect(std::move(near), "localhost"),
                        Server().Accept(std::move(far))));
  }

  // Connects to a thread that uses the TLS library directly, and blocks.
  Stream ConnectToLibrary(std::function<void(SSL*)> serve,
                          int receive_buffer = 128 << 10) {
    auto [near, far] = NewSockets(128 << 10, receive_buffer);
    Descriptor socket = BlockOn(std::move(far).Release()).value().descriptor;
    peer_ = std::thread([socket = std::move(socket), serve = std::move(serve)] {
      sigset_t broken_pipe;
      sigemptyset(&broken_pipe);
      sigaddset(&broken_pipe, SIGPIPE);
      pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
      const std::string stem = testing::TempDir() + "tls_stream_test";
      EXPECT_EQ(Certificates().valid.WriteTo(stem), absl::OkStatus());
      const internal::SslPtr<SSL_CTX> context(SSL_CTX_new(TLS_method()));
      SSL_CTX_set_num_tickets(context.get(), 1);
      const internal::SslPtr<SSL> ssl(SSL_new(context.get()));
      SSL_use_certificate_file(ssl.get(), (stem + ".pem").c_str(),
                               SSL_FILETYPE_PEM);
      SSL_use_PrivateKey_file(ssl.get(), (stem + ".key").c_str(),
                              SSL_FILETYPE_PEM);
      fcntl(socket.get(), F_SETFL, 0);
      SSL_set_fd(ssl.get(), socket.get());
      EXPECT_EQ(SSL_accept(ssl.get()), 1);
      serve(ssl.get());
    });
    return BlockOn(Client().Connect(std::move(near), "localhost")).value();
  }

  void JoinPeer() {
    if (peer_.joinable()) peer_.join();
  }
  void TearDown() override { JoinPeer(); }

 private:
  std::thread peer_;
};
POLLEN_TEST_EVERY_PAIRING(TlsTcpTest);

// Writes in one task, in pieces, while another reads.
Async<std::string> Exchange(Stream stream, std::string text, size_t piece) {
  auto [reader, writer] = std::move(stream).Split();
  auto write = [&]() -> Async<absl::Status> {
    for (std::string_view rest = text; !rest.empty();) {
      POLLEN_CO_ASSIGN_OR_RETURN(const size_t taken,
                                 co_await writer.Write(rest.substr(0, piece)));
      rest.remove_prefix(taken);
    }
    co_return co_await writer.Shutdown();
  };
  auto read = [&] { return ReadToEnd(reader, kNoLimit); };
  auto [written, received] = co_await Join(Spawn(write), Spawn(read));
  EXPECT_EQ(written, absl::OkStatus());
  EXPECT_EQ(received.status(), absl::OkStatus());
  co_return std::move(received).value_or("");
}

TEST_P(TlsTcpTest, BothSidesWriteFarMoreThanFits) {
  auto [client, server] = NewStreams();
  const std::string up = Pattern(1'000'000);
  const std::string down(up.rbegin(), up.rend());
  auto [at_client, at_server] =
      BlockOn(Join(Exchange(std::move(client).value(), up, kNoLimit),
                   Exchange(std::move(server).value(), down, 5000)));
  EXPECT_TRUE(at_client == down);
  EXPECT_TRUE(at_server == up);
}

TEST_P(TlsTcpTest, ADroppedRelayResetsTheConnectionUnderneath) {
  auto [client, server] = NewStreams();
  {
    Stream near = std::move(server).value();
    auto pair = UnixStream::Pair().value();
    auto relay = CopyBidirectional(near, pair.first);
    EXPECT_FALSE(BlockOn(conformance::PollOnce(relay)));
  }
  EXPECT_EQ(ErrnoOf(BlockOn(client->ReadChunk()).status()), ECONNRESET);
}

TEST_P(TlsTcpTest, AnUnreadCloseNotifyDoesNotCostAServerItsReply) {
  auto [near, far] = NewSockets(128 << 10, 8 << 10);
  auto [client, server] =
      BlockOn(Join(Client().Connect(std::move(far), "localhost"),
                   Server().Accept(std::move(near))));
  const std::string reply = Pattern(60'000);
  EXPECT_EQ(BlockOn(client->WriteAll("ask")), absl::OkStatus());
  EXPECT_EQ(BlockOn(Receive(*server, 3)).value(), "ask");
  EXPECT_EQ(BlockOn(server->WriteAll(reply)), absl::OkStatus());
  EXPECT_EQ(BlockOn(client->Shutdown()), absl::OkStatus());
  {
    Stream last = std::move(server).value();
    EXPECT_EQ(BlockOn(last.Shutdown()), absl::OkStatus());
  }
  EXPECT_TRUE(BlockOn(ReadToEnd(*client, kNoLimit)).value_or("") == reply);
}

TEST_P(TlsTcpTest, KeysChangeWhileTwoTasksReadAndWrite) {
  Stream stream = ConnectToLibrary([](SSL* ssl) {
    std::array<char, 4096> buffer{};
    for (int count = 0; (count = SSL_read(ssl, buffer.data(), 4096)) > 0;) {
      EXPECT_EQ(SSL_key_update(ssl, SSL_KEY_UPDATE_REQUESTED), 1);
      EXPECT_EQ(SSL_write(ssl, buffer.data(), count), count);
    }
    SSL_shutdown(ssl);
  });
  const std::string text = Pattern(1'000'000);
  EXPECT_TRUE(BlockOn(Exchange(std::move(stream), text, 3000)) == text);
}

// The cases below need nothing that differs by pairing, and one waits a second.
using TlsLibraryPeerTest = TlsTcpTest;
POLLEN_TEST_ONE_PAIRING(TlsLibraryPeerTest);

TEST_P(TlsLibraryPeerTest, ARunOfKeyUpdatesYieldsToOtherTasks) {
  std::atomic<bool> sent = false;
  Stream stream = ConnectToLibrary([&](SSL* ssl) {
    for (int i = 0; i < 2000; ++i) {
      SSL_key_update(ssl, SSL_KEY_UPDATE_NOT_REQUESTED);
      SSL_do_handshake(ssl);
    }
    SSL_write(ssl, "end", 3);
    sent = true;
    char none = 0;
    SSL_read(ssl, &none, 1);  // Closing now would reset what is on its way.
  });
  EXPECT_TRUE(conformance::Eventually([&] { return sent.load(); }));
  int polls = 0;
  auto read = stream.ReadChunk();
  const auto chunk = BlockOn(PollFn([&](Context& cx) {
    ++polls;
    return read.poll(cx);
  }));
  EXPECT_EQ(chunk.value().view(), "end");
  EXPECT_GE(polls, 10);
}

TEST_P(TlsLibraryPeerTest, RepliesDoNotPileUpForAPeerThatNeverReads) {
  Stream stream = ConnectToLibrary(
      [](SSL* ssl) {
        for (int i = 0; i < 100'000; ++i) {
          SSL_key_update(ssl, SSL_KEY_UPDATE_REQUESTED);
          if (SSL_do_handshake(ssl) != 1) return;
        }
        ADD_FAILURE() << "the client put up with all of them";
      },
      /*receive_buffer=*/4 << 10);
  SetBuffer(stream.inner().native_handle(), SO_SNDBUF, 4 << 10);
  SetBuffer(stream.inner().native_handle(), SO_RCVBUF, 128 << 10);
  EXPECT_TRUE(
      Fails(BlockOn(stream.ReadChunk()).status(), kAborted, "does not read"));
}

// The server reads nothing until the client has closed its socket, with most of
// the data still in it.
TEST_P(TlsLibraryPeerTest, UnreadTicketsDoNotCostAWriterItsData) {
  const std::string text = Pattern(60'000);
  std::atomic<bool> closed = false;
  std::string received;
  std::optional<Stream> stream = ConnectToLibrary(
      [&](SSL* ssl) {
        EXPECT_TRUE(conformance::Eventually([&] { return closed.load(); }));
        std::array<char, 4096> buffer{};
        for (int n = 0; (n = SSL_read(ssl, buffer.data(), 4096)) > 0;) {
          received.append(buffer.data(), n);
        }
      },
      /*receive_buffer=*/8 << 10);
  EXPECT_TRUE(
      BlockOn(WaitFd(stream->inner().native_handle(), Interest::kRead)).ok());
  EXPECT_EQ(BlockOn(SendAndEnd(*stream, text)), absl::OkStatus());
  stream.reset();
  closed = true;
  JoinPeer();
  EXPECT_EQ(received.size(), text.size());
}

#ifndef OPENSSL_IS_BORINGSSL  // It sends no ticket on demand.
TEST_P(TlsLibraryPeerTest, AWriterWaitsForTheRestOfATicket) {
  for (const std::string_view text : {"text", ""}) {
    std::atomic<bool> may_finish = false;
    Stream stream = ConnectToLibrary([&](SSL* ssl) {
      const int fd = SSL_get_fd(ssl);
      BIO* const held = BIO_new(BIO_s_mem());
      SSL_set0_wbio(ssl, held);
      const auto send_held = [&](int most) {
        std::array<char, 4096> bytes{};
        const int count = BIO_read(held, bytes.data(), most);
        EXPECT_EQ(::write(fd, bytes.data(), count), count);
      };
      SSL_write(ssl, "x", 1);
      const std::string padding(1000, 'p');
      SSL_SESSION_set1_ticket_appdata(SSL_get_session(ssl), padding.data(),
                                      padding.size());
      SSL_set_max_send_fragment(ssl, 512);
      SSL_new_session_ticket(ssl);
      SSL_do_handshake(ssl);
      send_held(700);
      EXPECT_TRUE(conformance::Eventually([&] { return may_finish.load(); }));
      send_held(4096);
      std::array<char, 16> buffer{};
      EXPECT_EQ(SSL_read(ssl, buffer.data(), buffer.size()), text.size());
      while (SSL_read(ssl, buffer.data(), buffer.size()) > 0) {
      }
    });
    EXPECT_EQ(BlockOn(stream.ReadChunk()).value().view(), "x");
    auto write = SendAndEnd(stream, text);
    EXPECT_FALSE(BlockOn(conformance::PollOnce(write)));
    may_finish = true;
    EXPECT_EQ(BlockOn(PollFn([&](Context& cx) { return write.poll(cx); })),
              absl::OkStatus());
    JoinPeer();
  }
}
#endif

}  // namespace
}  // namespace pollen::tls_testing
