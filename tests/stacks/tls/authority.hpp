// A certificate authority that lives as long as a test. Its keys are made afresh, and its files lie in memory.
#pragma once

#include <sennit/base/options/tls.hpp>
#include <sennit/os/descriptor.hpp>
#include <sennit/transport/tls/openssl.hpp>

#include "support/expect.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/mman.h>

#include <functional>
#include <string>
#include <vector>

namespace sennit::test {

class authority {
 public:
  static constexpr long hour = 3600;

  // Its own certificate ends `seconds` from now.
  explicit authority(const char* name, long seconds = hour) : own_(certify(name, key_.get(), nullptr, seconds)) {}

  [[nodiscard]] std::string file() {
    return write([&](BIO* out) { return PEM_write_bio_X509(out, own_.get()); });
  }

  // For a rank that trusts this authority.
  [[nodiscard]] tls_options issue(long seconds = hour) {
    const key_owner key = make_key();
    const certificate_owner issued = certify("a rank", key.get(), own_.get(), seconds);
    return {write([&](BIO* out) { return PEM_write_bio_X509(out, issued.get()); }), write([&](BIO* out) {
              return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
            }),
            file()};
  }

 private:
  using key_owner = detail::openssl_owner<EVP_PKEY, EVP_PKEY_free>;
  using certificate_owner = detail::openssl_owner<X509, X509_free>;

  static key_owner make_key() { return key_owner(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519")); }

  certificate_owner certify(const char* name, EVP_PKEY* key, X509* issuer, long seconds) const {
    certificate_owner owner(X509_new());
    X509* const made = owner.get();
    X509_set_version(made, X509_VERSION_3);
    X509_gmtime_adj(X509_getm_notBefore(made), -2 * hour);
    X509_gmtime_adj(X509_getm_notAfter(made), seconds);
    X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                               reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
    X509_set_issuer_name(made, X509_get_subject_name(issuer != nullptr ? issuer : made));
    X509_set_pubkey(made, key);
    const detail::openssl_owner<X509_EXTENSION, X509_EXTENSION_free> role(
        X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, issuer != nullptr ? "CA:FALSE" : "CA:TRUE"));
    EXPECT(X509_add_ext(made, role.get(), -1) == 1 && X509_sign(made, key_.get(), nullptr) > 0);
    return owner;
  }

  std::string write(const std::function<int(BIO*)>& contents) {
    const int fd = files_.emplace_back(::memfd_create("pem", MFD_CLOEXEC)).get();
    const detail::openssl_owner<BIO, BIO_free> out(BIO_new_fd(fd, BIO_NOCLOSE));
    EXPECT(contents(out.get()) == 1);
    return detail::text({"/proc/self/fd/", fd});
  }

  key_owner key_ = make_key();
  certificate_owner own_;
  std::vector<detail::descriptor> files_;
};

}  // namespace sennit::test
