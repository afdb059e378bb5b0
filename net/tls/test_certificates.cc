#include "pollen/net/tls/test_certificates.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "pollen/future/status_macros.h"
#include "pollen/net/tls/internal/openssl.h"
#include "pollen/reactors/descriptor.h"
#include "pollen/reactors/errno_status.h"

namespace pollen {
namespace {

using internal::SslPtr;

constexpr long kDay = 24L * 60 * 60;

void Require(bool ok) {
  if (ok) return;
  std::fputs("could not make a test certificate:\n", stderr);
  ERR_print_errors_fp(stderr);
  std::abort();
}

SslPtr<EVP_PKEY> NewKey() {
  const SslPtr<EVP_PKEY_CTX> maker(EVP_PKEY_CTX_new_id(EVP_PKEY_EC, nullptr));
  EVP_PKEY* key = nullptr;
  Require(maker != nullptr && EVP_PKEY_keygen_init(maker.get()) == 1 &&
          EVP_PKEY_CTX_set_ec_paramgen_curve_nid(maker.get(),
                                                 NID_X9_62_prime256v1) == 1 &&
          EVP_PKEY_keygen(maker.get(), &key) == 1);
  return SslPtr<EVP_PKEY>(key);
}

template <typename T>
SslPtr<T> Parse(const std::string& pem,
                T* (*read)(BIO*, T**, pem_password_cb*, void*)) {
  const SslPtr<BIO> bio(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  SslPtr<T> object(read(bio.get(), nullptr, nullptr, nullptr));
  Require(object != nullptr);
  return object;
}

void AddExtensions(const TestCertificate::Request& request, X509* subject,
                   X509* issuer) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, subject, nullptr, nullptr, 0);
  const auto add = [&](int id, const std::string& value) {
    if (value.empty()) return;
    const SslPtr<X509_EXTENSION> extension(
        X509V3_EXT_nconf_nid(nullptr, &context, id, value.c_str()));
    Require(extension != nullptr &&
            X509_add_ext(subject, extension.get(), -1) == 1);
  };
  const bool is_authority = request.usage.empty();
  add(NID_basic_constraints, is_authority ? "critical,CA:TRUE" : "CA:FALSE");
  add(NID_key_usage,
      is_authority ? "critical,keyCertSign" : "critical,digitalSignature");
  add(NID_ext_key_usage, request.usage);
  add(NID_subject_alt_name, request.alternative_names);
}

absl::Status WriteFile(const std::string& path, std::string_view text) {
  const std::string operation = absl::StrCat("write ", path);
  const int fd =
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (fd < 0) return ErrnoStatus(errno, operation);
  const Descriptor closes(fd);
  while (!text.empty()) {
    const ssize_t count = ::write(fd, text.data(), text.size());
    if (count < 0) return ErrnoStatus(errno, operation);
    text.remove_prefix(count);
  }
  return absl::OkStatus();
}

}  // namespace

TestCertificate TestCertificate::Make(const Request& request,
                                      const TestCertificate* issuer) {
  const SslPtr<EVP_PKEY> key = NewKey();
  const SslPtr<X509> owner(X509_new());
  X509* const made = owner.get();
  SslPtr<X509> issuer_certificate;
  SslPtr<EVP_PKEY> issuer_key;
  if (issuer != nullptr) {
    issuer_certificate = Parse(issuer->certificate, PEM_read_bio_X509);
    issuer_key = Parse(issuer->private_key, PEM_read_bio_PrivateKey);
  }
  X509* const signer = issuer != nullptr ? issuer_certificate.get() : made;

  uint64_t serial = 0;
  Require(
      made != nullptr && X509_set_version(made, X509_VERSION_3) == 1 &&
      RAND_bytes(reinterpret_cast<uint8_t*>(&serial), sizeof(serial)) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial | 1) == 1 &&
      X509_NAME_add_entry_by_NID(
          X509_get_subject_name(made), NID_commonName, MBSTRING_UTF8,
          internal::Unsigned(request.common_name), -1, -1, 0) == 1 &&
      X509_set_issuer_name(made, X509_get_subject_name(signer)) == 1 &&
      X509_set_pubkey(made, key.get()) == 1);
  X509_gmtime_adj(X509_getm_notBefore(made),
                  request.expired ? -2 * kDay : -kDay);
  X509_gmtime_adj(X509_getm_notAfter(made),
                  request.expired ? -kDay : 30 * kDay);
  AddExtensions(request, made, signer);
  Require(X509_sign(made, issuer != nullptr ? issuer_key.get() : key.get(),
                    EVP_sha256()) > 0);

  return {
      .certificate =
          internal::Printed([&](BIO* out) { PEM_write_bio_X509(out, made); }),
      .private_key = internal::Printed([&](BIO* out) {
        PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr,
                                 nullptr);
      }),
  };
}

absl::Status TestCertificate::WriteTo(const std::string& stem) const {
  POLLEN_RETURN_IF_ERROR(WriteFile(stem + ".pem", certificate));
  return WriteFile(stem + ".key", private_key);
}

TestCertificates TestCertificates::Make() {
  const auto make = TestCertificate::Make;
  const std::string local = "DNS:localhost,IP:127.0.0.1,IP:::1";
  const TestCertificate ca = make({"Pollen test CA"}, nullptr);
  const TestCertificate other = make({"Another test CA"}, nullptr);
  return {
      .ca = ca,
      .valid = make({"localhost", local, "serverAuth"}, &ca),
      .expired = make({"localhost", local, "serverAuth", true}, &ca),
      .wrong_name =
          make({"wrong.example", "DNS:wrong.example", "serverAuth"}, &ca),
      .untrusted = make({"localhost", local, "serverAuth"}, &other),
      .client = make({"client", "DNS:client.example", "clientAuth"}, &ca),
  };
}

absl::Status TestCertificates::WriteTo(const std::string& directory) const {
  POLLEN_RETURN_IF_ERROR(ca.WriteTo(directory + "/ca"));
  POLLEN_RETURN_IF_ERROR(valid.WriteTo(directory + "/valid"));
  POLLEN_RETURN_IF_ERROR(expired.WriteTo(directory + "/expired"));
  POLLEN_RETURN_IF_ERROR(wrong_name.WriteTo(directory + "/wrong_name"));
  POLLEN_RETURN_IF_ERROR(untrusted.WriteTo(directory + "/untrusted"));
  return client.WriteTo(directory + "/client");
}

}  // namespace pollen
