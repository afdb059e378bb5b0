#include "pollen/net/tls/internal/engine.h"

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "pollen/net/tls/internal/context.h"
#include "pollen/net/tls/internal/names.h"
#include "pollen/net/tls/internal/openssl.h"
#include "pollen/reactors/errno_status.h"

namespace pollen::internal {
namespace {

using Code = absl::StatusCode;

constexpr std::string_view kHandshake = "TLS handshake with ";
constexpr std::string_view kRead = "TLS read from ";
constexpr std::string_view kWrite = "TLS write to ";

constexpr size_t kRecordSize = size_t{16} << 10;
constexpr size_t kRecordOverhead = 32;  // With the ciphers that are allowed.
constexpr size_t kMaxBatch = 4 * kRecordSize;

// Only replies to a peer that never reads them can go past one batch.
constexpr size_t kMaxOutput = kMaxBatch + kRecordSize;

// The library reads a record in two steps, and would go through any number that
// hold no data without returning.
constexpr int kReadsPerCall = 64;
constexpr int kHandshakeCost = 32;

// SSL_get_error needs an empty queue. Looking is far cheaper than clearing.
void ClearErrors() {
  if (ERR_peek_error() != 0) ERR_clear_error();
}

bool IsAboutCertificate(int alert) {
  return (alert >= SSL_AD_BAD_CERTIFICATE &&
          alert <= SSL_AD_CERTIFICATE_UNKNOWN) ||
         alert == SSL_AD_UNKNOWN_CA || alert == SSL_AD_CERTIFICATE_REQUIRED;
}

std::string WhyRefused(long verdict) {
  switch (verdict) {
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return "the peer's certificate is for another name";
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "a certificate in the peer's chain has expired";
    default:
      return absl::StrCat("the peer's certificate is not trusted: ",
                          X509_verify_cert_error_string(verdict));
  }
}

}  // namespace

// How the library reaches the engine's buffers. It runs under mutex_.
struct TlsEngine::Bio {
  static TlsEngine& Of(BIO* bio) {
    return *static_cast<TlsEngine*>(BIO_get_data(bio));
  }

  static int Read(BIO* bio, char* buffer, int size) {
    TlsEngine& engine = Of(bio);
    BIO_clear_retry_flags(bio);
    if (engine.unread_.empty() || engine.reads_left_ == 0) {
      BIO_set_retry_read(bio);
      return -1;
    }
    --engine.reads_left_;
    const size_t count = engine.unread_.copy(buffer, size);
    engine.unread_.remove_prefix(count);
    if (engine.unread_.empty()) engine.input_ = Chunk();
    return static_cast<int>(count);
  }

  static int Write(BIO* bio, const char* bytes, int size) {
    TlsEngine& engine = Of(bio);
    if (engine.output_state_ == Output::kOpen && engine.output_error_.ok()) {
      engine.output_.Append({bytes, static_cast<size_t>(size)});
      engine.set_unsent(true);
    }
    return size;
  }

  static long Control(BIO* /*bio*/, int command, long /*number*/,
                      void* /*pointer*/) {
    return command == BIO_CTRL_FLUSH ? 1 : 0;
  }

  static BIO* New(TlsEngine& engine) {
    static const BIO_METHOD* const kMethod = [] {
      BIO_METHOD* const method =
          BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "pollen");
      if (method == nullptr) return method;
      BIO_meth_set_read(method, Read);
      BIO_meth_set_write(method, Write);
      BIO_meth_set_ctrl(method, Control);
      return method;
    }();
    BIO* const bio = kMethod != nullptr ? BIO_new(kMethod) : nullptr;
    if (bio == nullptr) return nullptr;
    BIO_set_data(bio, &engine);
    BIO_set_init(bio, 1);
    return bio;
  }
};

TlsEngine::~TlsEngine() { SSL_free(ssl_); }

absl::Status TlsEngine::Start(std::shared_ptr<const TlsContext> context,
                              std::string peer) {
  context_ = std::move(context);
  peer_ = std::move(peer);
  ClearErrors();
  ssl_ = SSL_new(context_->library.get());
  BIO* const bio = ssl_ != nullptr ? Bio::New(*this) : nullptr;
  if (bio == nullptr) {
    return Error(Code::kInternal, kHandshake, ReasonOf(TakeSslError()));
  }
  SSL_set_bio(ssl_, bio, bio);
  if (context_->is_server) {
    SSL_set_accept_state(ssl_);
    phase_ = Phase::kHandshaking;
    return absl::OkStatus();
  }
  SSL_set_connect_state(ssl_);
  return ExpectHost(ssl_, peer_);
}

TlsEngine::Step<absl::Status> TlsEngine::Handshake() {
  const MutexLock lock(mutex_);
  Step<absl::Status> step;
  if (fatal_.ok() && (phase_ == Phase::kNew ||
                      (phase_ == Phase::kHandshaking && !unread_.empty()))) {
    phase_ = Phase::kHandshaking;
    step.cost = kHandshakeCost;
    reads_left_ = kReadsPerCall;

    ClearErrors();
    if (const int result = SSL_do_handshake(ssl_); result != 1) {
      Explain(result, kHandshake);
    } else {
      FinishHandshake();
    }
  }
  if (!fatal_.ok() || phase_ == Phase::kOpen) {
    step.result = fatal_;
  } else if (const std::optional<absl::Status> end = EndOfInput()) {
    const bool hung_up = got_close_ || input_end_->ok();
    step.result =
        hung_up ? Error(Code::kUnavailable, kHandshake, "the peer hung up")
                : *end;
  }
  return step;
}

void TlsEngine::FinishHandshake() {
  phase_ = Phase::kOpen;
  const unsigned char* alpn = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_, &alpn, &size);
  agreed_.alpn = BytesAt(alpn, size);
  if (const char* name = SSL_get_servername(ssl_, TLSEXT_NAMETYPE_host_name)) {
    agreed_.server_name = name;
  }
  agreed_.version =
      SSL_version(ssl_) == TLS1_2_VERSION ? TlsVersion::k12 : TlsVersion::k13;
}

std::optional<TlsIdentity> TlsEngine::PeerIdentity() {
  const MutexLock lock(mutex_);
  if (SSL_get_verify_mode(ssl_) == SSL_VERIFY_NONE) return std::nullopt;
  X509* const certificate = SSL_SESSION_get0_peer(SSL_get_session(ssl_));
  if (certificate == nullptr) return std::nullopt;
  return IdentityIn(certificate);
}

bool TlsEngine::HasInput() const {
  return fatal_.ok() && !got_close_ &&
         (!unread_.empty() || SSL_pending(ssl_) > 0);
}

size_t TlsEngine::ReadRecords(std::span<char> buffer, bool peek, int& cost) {
  size_t count = 0;
  reads_left_ = kReadsPerCall;
  while (count < buffer.size() && reads_left_ > 0 && HasInput()) {
    char* const room = buffer.data() + count;
    const auto size =
        static_cast<int>(std::min(buffer.size() - count, kRecordSize));
    ClearErrors();
    const int result =
        peek ? SSL_peek(ssl_, room, size) : SSL_read(ssl_, room, size);
    if (result <= 0) {
      Explain(result, kRead);
      break;
    }
    count += result;
  }
  cost = (kReadsPerCall - reads_left_ + 1) / 2;
  if (output_.size() > kMaxOutput && fatal_.ok()) {
    fatal_ = Error(Code::kAborted, kRead,
                   "the peer keeps asking for replies that it does not read");
  }
  return count;
}

// Empty while more may come. The library is never shown the transport's end,
// since each version reports that differently.
std::optional<absl::Status> TlsEngine::EndOfInput() const {
  if (!fatal_.ok() || got_close_) return fatal_;
  if (!input_end_.has_value() || HasInput()) return std::nullopt;
  if (!input_end_->ok()) return input_end_;
  return Error(Code::kDataLoss, kRead,
               "the stream may be truncated: it ended without close_notify");
}

TlsEngine::Step<absl::StatusOr<size_t>> TlsEngine::Decrypt(
    std::span<char> buffer) {
  const MutexLock lock(mutex_);
  Step<absl::StatusOr<size_t>> step;
  const size_t count = ReadRecords(buffer, /*peek=*/false, step.cost);
  if (count > 0 || buffer.empty()) {
    step.result = count;
  } else if (std::optional<absl::Status> end = EndOfInput()) {
    step.result = end->ok() ? absl::StatusOr<size_t>(0) : *std::move(end);
  }
  return step;
}

TlsEngine::Step<bool> TlsEngine::SkipToData() {
  const MutexLock lock(mutex_);
  Step<bool> step;
  char first = 0;
  const size_t count = ReadRecords({&first, 1}, /*peek=*/true, step.cost);
  if (count > 0 || EndOfInput().has_value()) step.result = true;
  return step;
}

bool TlsEngine::AwaitsRestOfMessage() {
  const auto is_midway = [&] { return fatal_.ok() && SSL_in_init(ssl_) != 0; };
  if (!is_midway()) return false;
  reads_left_ = kReadsPerCall;
  ClearErrors();
  if (const int result = SSL_do_handshake(ssl_); result != 1) {
    Explain(result, kRead);
  }
  if (is_midway() && EndOfInput().has_value()) {
    fatal_ =
        Error(Code::kAborted, kRead, "it ended within a handshake message");
  }
  return is_midway();
}

std::optional<absl::StatusOr<size_t>> TlsEngine::Encrypt(
    std::string_view bytes) {
  const MutexLock lock(mutex_);
  if (!bytes.empty() && AwaitsRestOfMessage()) return std::nullopt;
  if (!fatal_.ok()) return fatal_;
  if (!output_error_.ok()) return output_error_;
  if (bytes.empty()) return 0;
  if (output_state_ != Output::kOpen) {
    return ErrnoStatus(EPIPE, absl::StrCat(kWrite, peer_, " after Shutdown"));
  }
  const size_t size = std::min(bytes.size(), kMaxBatch);
  output_.Reserve(size + (size / kRecordSize + 1) * kRecordOverhead);
  ClearErrors();
  const int result = SSL_write(ssl_, bytes.data(), static_cast<int>(size));
  if (result > 0) return result;
  Explain(result, kWrite);
  if (fatal_.ok()) fatal_ = Error(Code::kAborted, kWrite, "it was refused");
  return fatal_;
}

bool TlsEngine::Close() {
  const MutexLock lock(mutex_);
  if (output_state_ != Output::kOpen) return true;
  if (AwaitsRestOfMessage()) return false;
  if (!fatal_.ok()) return true;
  ClearErrors();
  if (const int result = SSL_shutdown(ssl_); result < 0) {
    Explain(result, kWrite);
  }
  output_state_ = Output::kClosing;
  set_unsent(true);
  return true;
}

absl::Status TlsEngine::write_error() {
  const MutexLock lock(mutex_);
  return fatal_.ok() ? output_error_ : fatal_;
}

bool TlsEngine::WantsInput() {
  const MutexLock lock(mutex_);
  return !HasInput() && !EndOfInput().has_value();
}

void TlsEngine::GiveInput(absl::StatusOr<Chunk> input) {
  const MutexLock lock(mutex_);
  if (!input.ok() || input->empty()) {
    input_end_ = input.status();
    return;
  }
  input_ = *std::move(input);
  unread_ = input_.view();
  if (!std::exchange(got_bytes_, true) && unread_[0] != SSL3_RT_HANDSHAKE &&
      unread_[0] != SSL3_RT_ALERT) {
    fatal_ = Error(Code::kAborted, kHandshake,
                   absl::StrCat("the peer spoke plain text, not TLS: \"",
                                absl::CHexEscape(unread_.substr(0, 8)), "\""));
  }
}

bool TlsEngine::TakeOutput(TlsParcel& parcel) {
  const MutexLock lock(mutex_);
  if (output_state_ == Output::kClosing) {
    output_state_ = Output::kClosed;
    parcel.then = TlsParcel::Then::kShutdown;
  } else if (!output_.empty()) {
    parcel.then = TlsParcel::Then::kFlush;
  } else {
    set_unsent(false);
    return false;
  }
  parcel.records.swap(output_);
  return true;
}

void TlsEngine::FailOutput(absl::Status error) {
  const MutexLock lock(mutex_);
  output_error_ = std::move(error);
  output_state_ = Output::kClosed;
  output_.Clear();
  set_unsent(false);
}

// Records why a call to the library did not succeed.
void TlsEngine::Explain(int result, std::string_view operation) {
  const int kind = SSL_get_error(ssl_, result);
  if (kind == SSL_ERROR_WANT_READ) return;
  if (kind == SSL_ERROR_ZERO_RETURN) {
    got_close_ = true;
    return;
  }
  const auto error = TakeSslError();
  const int reason =
      ERR_GET_LIB(error) == ERR_LIB_SSL ? ERR_GET_REASON(error) : 0;
  Code code = Code::kAborted;
  std::string cause(ReasonOf(error));
  if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
    code = Code::kUnauthenticated;
    cause = WhyRefused(SSL_get_verify_result(ssl_));
  } else if (reason == SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE) {
    code = Code::kUnauthenticated;
    cause = "the peer showed no certificate";
  } else if (reason == SSL_R_NO_APPLICATION_PROTOCOL) {
    cause = "no application protocol (ALPN) in common";
  } else if (const int alert = reason - SSL_AD_REASON_OFFSET;
             alert >= 0 && alert <= UINT8_MAX) {
    if (IsAboutCertificate(alert)) code = Code::kUnauthenticated;
    cause = absl::StrCat("the peer sent an alert: ", cause);
  }
  fatal_ = Error(code, operation, cause);
}

absl::Status TlsEngine::Error(Code code, std::string_view operation,
                              std::string_view cause) const {
  return {code, absl::StrCat(operation, peer_, ": ", cause)};
}

}  // namespace pollen::internal
