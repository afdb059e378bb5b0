// What the TLS tests share.

#ifndef POLLEN_NET_TLS_INTERNAL_TEST_SUPPORT_H_
#define POLLEN_NET_TLS_INTERNAL_TEST_SUPPORT_H_

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "pollen/conformance/fixture.h"
#include "pollen/net/tls/test_certificates.h"
#include "pollen/net/tls/tls.h"
#include "pollen/pollen.h"

namespace pollen::tls_testing {

inline const TestCertificates& Certificates() {
  static const auto* const kAll =
      new TestCertificates(TestCertificates::Make());
  return *kAll;
}

inline Pem Roots() { return Pem::Text(Certificates().ca.certificate); }

inline TlsClient Client() {
  return TlsClient::Create({.trust_roots = Roots()}).value();
}

inline TlsServer Server(const TestCertificate& own = Certificates().valid) {
  return TlsServer::Create({.credentials = own.credentials()}).value();
}

inline testing::AssertionResult Fails(const absl::Status& status,
                                      absl::StatusCode code,
                                      std::string_view words) {
  if (status.code() == code && absl::StrContains(status.message(), words)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "it gave " << status.ToString();
}

// For tests in which the pairing plays no part.
#define POLLEN_TEST_ONE_PAIRING(suite)                               \
  INSTANTIATE_TEST_SUITE_P(                                          \
      , suite, testing::Values(conformance::EveryPairing().front()), \
      testing::PrintToStringParamName())

// One direction of a connection in memory, for one thread.
struct Wire {
  void Put(std::string_view more) {
    bytes += more;
    std::move(reader).Wake();
  }
  void End() {
    ended = true;
    std::move(reader).Wake();
  }

  size_t capacity = size_t{1} << 20;
  bool holds_until_flush = false;
  std::string held;
  std::string bytes;
  absl::Status write_error;
  bool ended = false;
  int writes = 0;
  Waker reader;
  Waker writer;
};

// A ByteStream with nothing extra, which keeps one waker for each direction.
class WireStream {
 public:
  WireStream(Wire& in, Wire& out) : in_(&in), out_(&out) {}

  auto Read(std::span<char> buffer) {
    return PollFn([&in = *in_, buffer](Context& cx) -> Count {
      if (in.bytes.empty() && !in.ended) {
        in.reader = cx.waker();
        return Pending();
      }
      const size_t count = in.bytes.copy(buffer.data(), buffer.size());
      in.bytes.erase(0, count);
      std::move(in.writer).Wake();
      return Ready(count);
    });
  }

  auto Write(std::string_view bytes) {
    return PollFn([&out = *out_, bytes](Context& cx) -> Count {
      if (!out.write_error.ok()) return Ready(out.write_error);
      if (out.bytes.size() >= out.capacity) {
        out.writer = cx.waker();
        return Pending();
      }
      const auto taken = bytes.substr(0, out.capacity - out.bytes.size());
      ++out.writes;
      out.held += taken;
      if (!out.holds_until_flush) out.Put(std::exchange(out.held, {}));
      return Ready(taken.size());
    });
  }

  Async<absl::Status> Flush() {
    out_->Put(std::exchange(out_->held, {}));
    co_return absl::OkStatus();
  }

  Async<absl::Status> Shutdown() {
    out_->Put(std::exchange(out_->held, {}));
    out_->End();
    co_return absl::OkStatus();
  }

 private:
  using Count = Poll<absl::StatusOr<size_t>>;

  struct Ender {
    void operator()(Wire* wire) const { wire->End(); }
  };

  Wire* in_;
  std::unique_ptr<Wire, Ender> out_;
};

// A future with a task of its own, polled by hand and only when woken.
template <Future F>
class ByHand {
 public:
  explicit ByHand(F future) : future_(std::move(future)) {}

  // Polls until it is ready or has not been woken.
  Poll<OutputOf<F>> Run() {
    while (std::exchange(*woken_, false)) {
      Context cx(waker_);
      Poll<OutputOf<F>> result = future_.poll(cx);
      if (result.is_ready()) return result;
    }
    return Pending();
  }

 private:
  std::shared_ptr<bool> woken_ = std::make_shared<bool>(true);
  Waker waker_ = MakeWaker([woken = woken_] { *woken = true; });
  F future_;
};

template <Future F>
OutputOf<F> Finish(F future) {
  Poll<OutputOf<F>> result = ByHand(std::move(future)).Run();
  if (result.is_pending()) {
    ADD_FAILURE() << "it waits, and nothing will wake it";
    std::abort();
  }
  return *std::move(result);
}

struct Wires {
  WireStream client_end() { return {down, up}; }
  WireStream server_end() { return {up, down}; }

  auto Shake(const TlsClient& client, const TlsServer& server,
             std::string_view host = "localhost") {
    return Finish(
        Join(client.Connect(client_end(), host), server.Accept(server_end())));
  }

  Wire up;
  Wire down;
};

template <typename S>
Async<absl::Status> SendAndEnd(S& stream, std::string_view bytes) {
  POLLEN_CO_RETURN_IF_ERROR(co_await stream.WriteAll(bytes));
  co_return co_await stream.Shutdown();
}

// Stops early at the end of the stream.
template <typename S>
Async<absl::StatusOr<std::string>> Receive(S& stream, size_t size) {
  std::string text(size, '\0');
  for (size_t used = 0; used < text.size();) {
    POLLEN_CO_ASSIGN_OR_RETURN(
        const size_t count,
        co_await stream.Read(std::span(text).subspan(used)));
    if (count == 0) text.resize(used);
    used += count;
  }
  co_return text;
}

}  // namespace pollen::tls_testing

#endif  // POLLEN_NET_TLS_INTERNAL_TEST_SUPPORT_H_
