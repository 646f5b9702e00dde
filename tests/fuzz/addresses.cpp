// Addresses as typed (SENNIT_ROOT, SENNIT_INTERFACE) and as peers send them. They are only parsed, never dialled.
#include <sennit/bootstrap/root_address.hpp>
#include <sennit/os/dialer.hpp>
#include <sennit/os/interfaces.hpp>
#include <sennit/wire/record.hpp>

#include "targets.hpp"

#include <string>
#include <vector>

namespace {

std::vector<sennit::detail::interface_address> invented_interfaces() {
  std::vector<sennit::detail::interface_address> all;
  for (const auto& [name, address] : {std::pair{"lo", "127.0.0.1"}, {"eth0", "192.0.2.1"}, {"ib0", "2001:db8::1"}}) {
    all.emplace_back().address.parse(address);
    std::string_view(name).copy(all.back().name.data(), all.back().name.size() - 1);
  }
  return all;
}

}  // namespace

void sennit::fuzz::addresses(std::string_view bytes) {
  if (const auto root = unless_refused([&] { return detail::parse_root_address("X", bytes); })) {
    require(!root->host.empty() && root->port >= 1 && root->port <= 65535, "a root address has a host and a port");
  }

  static const std::vector<detail::interface_address> own = invented_interfaces();
  const auto chosen =
      unless_refused([&] { return detail::choose_interfaces(own, detail::choice_of_rail(bytes, bytes.size()), "X"); });
  require(!chosen || (!chosen->empty() && chosen->size() <= own.size()), "a choice names each interface at most once");

  if (detail::contact::well_formed(bytes)) {
    static detail::epoll_set events;
    const detail::dialer::settings with{1, detail::keepalive(std::chrono::seconds(2)), std::chrono::seconds(1)};
    for (const bool same_host : {false, true}) {
      const detail::dialer unused(events, 0, with, {.address = std::string(bytes), .same_host = same_host}, own);
      require(!unused.failure().empty(), "a dialer can say what it would try");
    }
  }

  detail::record_reader reader(bytes);
  detail::record_writer copy;
  copy.number(reader.number<std::uint8_t>()).string(reader.string()).number(reader.number<std::uint64_t>());
  require(!reader.ok() || bytes.starts_with(copy.bytes()), "a record reads back as itself");
  require(reader.finished() == (bytes == copy.bytes()), "a record is finished only at its end");
}
