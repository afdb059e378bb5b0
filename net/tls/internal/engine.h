// TlsEngine: the protocol of one connection, between buffers. It does no I/O.
//
// The library's writes always succeed, into a buffer, so it never has one to
// retry. But it writes nothing while it has half of a ticket, and needs the
// rest.
//
// Threads: after Start, any thread may call any method.

#ifndef POLLEN_NET_TLS_INTERNAL_ENGINE_H_
#define POLLEN_NET_TLS_INTERNAL_ENGINE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "pollen/future/internal/mutex.h"
#include "pollen/net/tls/identity.h"
#include "pollen/net/tls/internal/buffers.h"
#include "pollen/net/tls/options.h"
#include "pollen/reactors/chunk.h"

struct ssl_st;  // NOLINT(readability-identifier-naming): the library's SSL.

namespace pollen::internal {

struct TlsContext;

struct TlsAgreement {
  std::string alpn;
  std::string server_name;
  TlsVersion version = TlsVersion::k12;
};

// Records for the transport, and what to do once it has them.
struct TlsParcel {
  enum class Then : uint8_t { kNothing, kFlush, kShutdown };

  SendBuffer records;
  Then then = Then::kNothing;
};

class TlsEngine {
 public:
  // What a call has come to, which is nothing yet if it needs more input or
  // another turn, and how much of a task's budget that took.
  template <typename T>
  struct Step {
    std::optional<T> result = std::nullopt;
    int cost = 0;
  };

  TlsEngine() = default;
  TlsEngine(const TlsEngine&) = delete;
  TlsEngine& operator=(const TlsEngine&) = delete;
  ~TlsEngine();

  // Errors name `peer`. For a client it is also the host to expect.
  absl::Status Start(std::shared_ptr<const TlsContext> context,
                     std::string peer);
  Step<absl::Status> Handshake();

  // After the handshake.
  const TlsAgreement& agreed() const { return agreed_; }
  std::optional<TlsIdentity> PeerIdentity();

  Step<absl::StatusOr<size_t>> Decrypt(std::span<char> buffer);

  // Takes in the records that precede the peer's next data. It has a result
  // once there is data, an end or an error.
  Step<bool> SkipToData();

  // Takes a prefix of `bytes`, or gives nothing if it needs input first. Call
  // it only while nothing is unsent.
  std::optional<absl::StatusOr<size_t>> Encrypt(std::string_view bytes);

  // Ends the output, if it has not ended. False if it needs input first.
  bool Close();

  // Why nothing more can be sent, if that is so.
  absl::Status write_error();

  // From the transport. Give input only when it is wanted.
  bool WantsInput();
  void GiveInput(absl::StatusOr<Chunk> input);

  // To the transport. Output counts as unsent until TakeOutput, which needs a
  // parcel that has been dealt with, finds no more and returns false.
  bool has_unsent() const {
    // Pairs with the release in set_unsent: the transport's work is done.
    return unsent_.load(std::memory_order_acquire);
  }
  bool TakeOutput(TlsParcel& parcel);
  void FailOutput(absl::Status error);

 private:
  struct Bio;

  // These run under mutex_.
  void set_unsent(bool unsent) {
    unsent_.store(unsent, std::memory_order_release);  // See has_unsent.
  }
  bool HasInput() const;
  bool AwaitsRestOfMessage();
  size_t ReadRecords(std::span<char> buffer, bool peek, int& cost);
  std::optional<absl::Status> EndOfInput() const;
  void FinishHandshake();
  void Explain(int result, std::string_view operation);
  absl::Status Error(absl::StatusCode code, std::string_view operation,
                     std::string_view cause) const;

  std::shared_ptr<const TlsContext> context_;
  std::string peer_;
  TlsAgreement agreed_;
  std::atomic<bool> unsent_ = false;

  Mutex mutex_;  // Guards the rest.
  ssl_st* ssl_ = nullptr;
  absl::Status fatal_;  // Ends both directions.

  Chunk input_;
  std::string_view unread_;  // Of input_.
  int reads_left_ = 0;       // Before the library is made to pause.
  // How the transport's input ended: OK, or with an error.
  std::optional<absl::Status> input_end_;

  SendBuffer output_;
  absl::Status output_error_;

  enum class Phase : uint8_t { kNew, kHandshaking, kOpen };
  enum class Output : uint8_t { kOpen, kClosing, kClosed };
  Phase phase_ = Phase::kNew;
  Output output_state_ = Output::kOpen;
  bool got_bytes_ = false;

  bool got_close_ = false;
};

}  // namespace pollen::internal

#endif  // POLLEN_NET_TLS_INTERNAL_ENGINE_H_
