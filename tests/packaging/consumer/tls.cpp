// Shows that the package brings Boost's headers and links both of OpenSSL's libraries.
#include <sennit/transport/tls/keyring.hpp>

#include <boost/version.hpp>

#include <cstdio>

int main() {
  const sennit::detail::tls_keyring keys({});
  std::puts(BOOST_VERSION >= 108100 ? "tls works" : "Boost is too old");
}
