// OpenSSL's objects as owners, and its errors as words.
#pragma once

#include <sennit/base/text.hpp>
#include <sennit/os/system_error.hpp>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>
#include <new>
#include <string>

static_assert(OPENSSL_VERSION_NUMBER >= 0x30000000, "sennit: tls needs OpenSSL 3.0 or later");

namespace sennit::detail {

template <auto Free>
struct openssl_deleter {
  void operator()(auto* object) const noexcept { Free(object); }
};

template <class Object, auto Free>
using openssl_owner = std::unique_ptr<Object, openssl_deleter<Free>>;

template <class Object>
[[nodiscard]] Object* allocated(Object* object) {
  if (object == nullptr) throw std::bad_alloc();
  return object;
}

// The first error of this thread, which is the deepest. It empties the queue, since the program may use OpenSSL too.
[[nodiscard]] inline unsigned long take_openssl_error() noexcept {
  const unsigned long code = ERR_get_error();
  ERR_clear_error();
  return code;
}

[[nodiscard, gnu::cold]] inline std::string openssl_message(unsigned long code) {
  if (ERR_SYSTEM_ERROR(code)) return text({system_message(ERR_GET_REASON(code))});
  const char* const reason = ERR_reason_error_string(code);
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

// Why a connection failed, continuing the words "rank 3 is lost: ".
[[nodiscard, gnu::cold]] inline std::string explain_tls_failure(const SSL* session, unsigned long code) {
  const bool certified = SSL_get_certificate(session) != nullptr;
  const int reason = ERR_GET_LIB(code) == ERR_LIB_SSL ? ERR_GET_REASON(code) : 0;
  if (const long verdict = SSL_get_verify_result(session); verdict != X509_V_OK) {
    if (!certified) return "TLS: it uses a certificate, and this rank has none in options.tls";
    return text({"TLS: its certificate is refused here: ", X509_verify_cert_error_string(verdict)});
  }
  const auto by_peer = [](phrase why) { return text({"TLS: it refuses this rank's certificate: ", why}); };
  switch (reason - SSL_AD_REASON_OFFSET) {
    case SSL_AD_CERTIFICATE_EXPIRED: return by_peer("certificate has expired");
    case SSL_AD_UNKNOWN_CA: return by_peer("it does not know the authority");
    case SSL_AD_BAD_CERTIFICATE:
    case SSL_AD_UNSUPPORTED_CERTIFICATE:
    case SSL_AD_CERTIFICATE_UNKNOWN: return by_peer(openssl_message(code));
    case SSL_AD_HANDSHAKE_FAILURE:
    case SSL_AD_MISSING_EXTENSION:
      if (certified) return "TLS: it has no certificate in options.tls, and this rank uses one";
      break;
    case SSL_AD_DECRYPT_ERROR:
    case SSL_AD_ILLEGAL_PARAMETER:
      if (!certified) return "TLS: it has another key, so it belongs to another job or has another SENNIT_SECRET";
      break;
    default: break;
  }
  if (reason == SSL_R_DECRYPTION_FAILED_OR_BAD_RECORD_MAC) return "TLS: a record from it was changed on the way";
  return text({"TLS failed: ", openssl_message(code)});
}

}  // namespace sennit::detail
