// Where rank 0 listens, as people type it: `node7:4000`, `10.0.0.7:4000` or `[fd00::7]:4000`. No I/O.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/settings.hpp>

#include <cstddef>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// It borrows its text.
struct root_address {
  std::string_view host;
  int port = 0;
};

// `localhost` becomes a number, so that such a job listens on loopback alone.
[[nodiscard, gnu::cold, gnu::noinline]] constexpr std::string_view plain_host(std::string_view host) noexcept {
  host = trimmed(host);
  if (host.size() >= 2 && host.front() == '[' && host.back() == ']') host = trimmed({&host[1], host.size() - 2});
  return is_one_of(host, "localhost") ? "127.0.0.1" : host;
}

[[nodiscard, gnu::cold]] inline root_address parse_root_address(std::string_view name, std::string_view typed,
                                                                int least_port = 1) {
  std::size_t colon = 0;
  int colons = 0;
  for (std::size_t at = 0; at < typed.size(); ++at) {
    if (typed[at] == ']') colons = 0;
    if (typed[at] != ':') continue;
    colon = at;
    ++colons;
  }
  const std::string_view host = plain_host(typed.substr(0, colon));
  if (colons != 1 || host.empty()) fail_setting(name, typed, {"host:port, such as node7:4000 or [fd00::7]:4000"});
  typed.remove_prefix(colon + 1);
  return {host, static_cast<int>(parse_integer(text({"the port of ", name}), typed, least_port, 65535))};
}

}  // namespace sennit::detail
SENNIT_COLD_END
