// Certificates for tests and benchmarks, made afresh at run time.
//
//   const TestCertificates certificates = TestCertificates::Make();
//   TlsServer::Create({.credentials = certificates.valid.credentials()});
//   TlsClient::Create({.trust_roots = Pem::Text(certificates.ca.certificate)});
//
// Keys are P-256. Plain values and functions, for any thread. They stop the
// program if the TLS library fails.

#ifndef POLLEN_NET_TLS_TEST_CERTIFICATES_H_
#define POLLEN_NET_TLS_TEST_CERTIFICATES_H_

#include <string>

#include "absl/status/status.h"
#include "pollen/net/tls/options.h"

namespace pollen {

struct TestCertificate {
  struct Request {
    std::string common_name;
    // Such as "DNS:localhost,IP:127.0.0.1".
    std::string alternative_names = {};
    // "serverAuth", "clientAuth", or empty for an authority.
    std::string usage = {};
    // Otherwise it is good from yesterday, for 30 days.
    bool expired = false;
  };

  // Signed by `issuer`, or by itself if that is null.
  static TestCertificate Make(const Request& request,
                              const TestCertificate* issuer = nullptr);

  TlsCredentials credentials() const {
    return {Pem::Text(certificate), Pem::Text(private_key)};
  }

  // Writes <stem>.pem and <stem>.key.
  absl::Status WriteTo(const std::string& stem) const;

  // As PEM.
  std::string certificate;
  std::string private_key;
};

struct TestCertificates {
  static TestCertificates Make();

  // Writes ca.pem, ca.key, valid.pem, valid.key and so on, by the names below,
  // into a directory that exists.
  absl::Status WriteTo(const std::string& directory) const;

  TestCertificate ca;
  TestCertificate valid;       // For localhost, 127.0.0.1 and ::1.
  TestCertificate expired;     // The same, until yesterday.
  TestCertificate wrong_name;  // For wrong.example.
  TestCertificate untrusted;   // Like `valid`, from another authority.
  TestCertificate client;      // Its common name is "client".
};

}  // namespace pollen

#endif  // POLLEN_NET_TLS_TEST_CERTIFICATES_H_
