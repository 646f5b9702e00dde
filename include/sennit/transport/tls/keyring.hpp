// How ranks trust each other under TLS 1.3: by a key that both derive from the job's secret, or by certificates that
// both verify. Either way each connection agrees on fresh keys, and neither way stands in for the other.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/base/options/tls.hpp>
#include <sennit/transport/tls/cipher.hpp>
#include <sennit/wire/little_endian.hpp>

#include <openssl/sha.h>

#include <array>
#include <cstring>
#include <memory>
#include <string>

namespace sennit::detail {

class tls_keyring final : public keyring {
 public:
  [[gnu::cold, gnu::noinline]] explicit tls_keyring(const tls_options& settings) {
    SSL_CTX* const context = context_.get();
    // A pre-shared key is tied to SHA-256, and so to these two suites.
    if (SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 ||
        SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) != 1 ||
        SSL_CTX_set_ciphersuites(context, "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256") != 1) {
      fail(errc::unsupported, {"tls: OpenSSL will not use TLS 1.3: ", openssl_message(take_openssl_error())});
    }
    SSL_CTX_clear_options(context, SSL_OP_ALLOW_NO_DHE_KEX | SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_max_cert_list(context, max_chain_bytes);
    // With no authority loaded, this refuses a callee that shows a certificate in place of the key.
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    if (settings.certificate.empty() && settings.private_key.empty() && settings.authorities.empty()) {
      SSL_CTX_set_psk_client_callback(context, offer_key);
      SSL_CTX_set_psk_server_callback(context, find_key);
    } else {
      load(settings);
    }
  }

  [[nodiscard]] std::unique_ptr<cipher> open(int socket, call_side side, const siphash_key& secret) const override {
    return std::make_unique<tls_cipher>(context_.get(), method_.get(), socket, side, secret);
  }

 private:
  static constexpr long max_chain_bytes = 32 * kib;
  static constexpr std::array<char, 16> key_name{"sennit job key"};

  static unsigned offer_key(SSL* session, const char* /*hint*/, char* name, unsigned name_room, unsigned char* key,
                            unsigned room) noexcept {
    if (name_room < key_name.size()) return 0;
    std::memcpy(name, key_name.data(), key_name.size());
    return find_key(session, name, key, room);
  }

  // The hash keeps this key apart from the secret's other uses. 0 means that there is none.
  static unsigned find_key(SSL* session, const char* name, unsigned char* key, unsigned room) noexcept {
    if (name == nullptr || std::strcmp(name, key_name.data()) != 0 || room < SHA256_DIGEST_LENGTH) return 0;
    const siphash_key& secret = tls_cipher::secret_of(session);
    const struct {
      std::array<char, key_name.size()> purpose;
      little<std::uint64_t> low, high;
    } material{key_name, secret[0], secret[1]};
    unsigned size = 0;
    return EVP_Digest(&material, sizeof material, key, &size, EVP_sha256(), nullptr) == 1 ? size : 0;
  }

  void load(const tls_options& files) const {
    if (files.certificate.empty() || files.private_key.empty() || files.authorities.empty()) {
      fail(errc::invalid_argument, {"options.tls needs all of certificate, private_key and authorities, or none"});
    }
    const auto refuse = [](const char* option, const std::string& path, phrase why) {
      fail(errc::invalid_argument, {"options.tls.", option, ": cannot use ", path, ": ", why});
    };
    const auto need = [&](int result, const char* option, const std::string& path) {
      if (result != 1) refuse(option, path, openssl_message(take_openssl_error()));
    };
    SSL_CTX* const context = context_.get();
    SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });  // never ask the terminal
    need(SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()), "certificate", files.certificate);
    const X509* const own = SSL_CTX_get0_certificate(context);
    if (X509_cmp_current_time(X509_get0_notAfter(own)) < 0) refuse("certificate", files.certificate, "it has expired");
    need(SSL_CTX_use_PrivateKey_file(context, files.private_key.c_str(), SSL_FILETYPE_PEM), "private_key",
         files.private_key);
    need(SSL_CTX_check_private_key(context), "private_key", files.private_key);
    need(SSL_CTX_load_verify_file(context, files.authorities.c_str()), "authorities", files.authorities);
  }

  // OpenSSL would otherwise free its state at exit, before a static communicator has closed.
  [[maybe_unused]] int initialized_ = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  tls_cipher::method_owner method_ = tls_cipher::make_method();
  openssl_owner<SSL_CTX, SSL_CTX_free> context_{allocated(SSL_CTX_new(TLS_method()))};
};

}  // namespace sennit::detail
