// Where a server can be found again after a restart, and the secret that its clients share with it.
#pragma once

#include <sennit/base/settings.hpp>
#include <sennit/base/siphash.hpp>
#include <sennit/bootstrap/root_address.hpp>
#include <sennit/os/listener.hpp>
#include <sennit/os/local_socket.hpp>
#include <sennit/os/resolver.hpp>
#include <sennit/os/text_file.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sennit {

struct service_address {
  // "node7:4000" or "[fd00::7]:4000". Without a colon it is a name, which holds on this host only.
  std::string at;
  // Its text is the secret. Empty leaves that to SENNIT_SERVICE_SECRET.
  std::string secret_file{};
};

namespace detail {

inline constexpr std::size_t max_secret_bytes = 4096;

// White space counts nowhere in it, so that line ends and wrapping cannot make two copies differ.
[[nodiscard, gnu::cold]] inline siphash_key service_key(const char* call, const std::string& path) {
  std::string typed = path.empty() ? std::string(setting("SENNIT_SERVICE_SECRET"))
                                   : read_text_file(text({call, ": the secret"}), path, max_secret_bytes);
  std::erase_if(typed, is_space);
  if (!typed.empty()) return siphash::key_of(typed);
  if (!path.empty()) fail(errc::invalid_argument, {call, ": the secret in ", path, " is empty"});
  fail(errc::invalid_argument, {call, ": there is no secret. Set .secret_file or SENNIT_SERVICE_SECRET."});
}

// A service_address, read and checked.
class service_place {
 public:
  [[gnu::cold]] service_place(const char* call, const service_address& given, int least_port)
      : at_(trimmed(given.at)), who_{any_server, service_key(call, given.secret_file)} {
    // Digits and dots alone are half of a host:port.
    if (at_.find_first_not_of("0123456789.") == std::string::npos) {
      fail_setting(text({call, ": the place"}), at_, {"host:port, such as node7:4000, or a name on this host"});
    }
    if (is_local()) return;
    const root_address parsed = parse_root_address(text({call, ": the place"}), at_, least_port);
    is_numeric_ = ip_address().parse(std::string(parsed.host));
    const resolved_host found(parsed.host, parsed.port, 0);
    for (const addrinfo* each = found.first(); each != nullptr && endpoints_.size() < listener::max_addresses;
         each = each->ai_next) {
      endpoints_.push_back({ip_address::of(each->ai_addr), static_cast<std::uint16_t>(parsed.port)});
    }
    if (endpoints_.empty()) fail(errc::unreachable, {call, ": cannot resolve ", parsed.host, ": ", found.problem()});
  }

  [[nodiscard]] const std::string& at() const noexcept { return at_; }
  [[nodiscard]] const credentials& who() const noexcept { return who_; }

  [[nodiscard]] bool is_local() const noexcept { return at_.find(':') == std::string::npos; }
  // Of a local place. Whoever connects to it is told where on loopback the server listens.
  [[nodiscard]] local_name name() const noexcept { return {"sennit-service-", fnv_hash(at_)}; }
  // Of any other, in the resolver's order.
  [[nodiscard]] const std::vector<ip_endpoint>& endpoints() const noexcept { return endpoints_; }
  [[nodiscard]] bool is_numeric() const noexcept { return is_numeric_; }

  // Each end proves the secret over a random number of the other's, so nothing that was recorded is of use again.
  [[nodiscard]] std::uint64_t client_proof(std::uint64_t challenge) const {
    return siphash::of(who_.secret, text({"client ", challenge}));
  }
  [[nodiscard]] std::uint64_t server_proof(std::uint64_t challenge, std::string_view address) const {
    return siphash::of(who_.secret, text({"server ", challenge, " ", address}));
  }

 private:
  // A client does not know the server's identity before it has asked.
  static constexpr std::uint64_t any_server = 0;

  std::string at_;
  credentials who_;
  std::vector<ip_endpoint> endpoints_;
  bool is_numeric_ = false;
};

}  // namespace detail
}  // namespace sennit
