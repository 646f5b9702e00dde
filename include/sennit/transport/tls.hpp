// The tcp transport under TLS 1.3, keyed by the job's secret unless options::tls gives certificates. It never speaks
// plain text. It needs Boost.Asio and OpenSSL 3. docs/encryption.md tells what it hides, and from whom.
#pragma once

#include <sennit/transport/tcp.hpp>
#include <sennit/transport/tls/keyring.hpp>

#include <cstddef>
#include <memory>
#include <string_view>

namespace sennit {

class tls : public tcp {
 public:
  static constexpr std::string_view name = "tls";

  // `rail` picks one of the choices in "eth0 | eth1".
  explicit tls(const transport_setup& setup, std::size_t rail = 0)
      : tcp(setup, rail, std::make_shared<detail::tls_keyring>(setup.settings.tls)) {}

  using tcp::keys;
};

static_assert(detail::encrypting_transport<tls> && !detail::encrypting_transport<tcp>);

}  // namespace sennit
