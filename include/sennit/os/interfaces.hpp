// This host's network interfaces, and the choice among them that a user writes in SENNIT_INTERFACE.
#pragma once

#include <sennit/os/ip_address.hpp>
#include <sennit/os/system_error.hpp>

#include <fnmatch.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::detail {

// One address of one interface.
struct interface_address {
  std::array<char, IF_NAMESIZE> name{};
  ip_address address{};
  unsigned prefix = ip_address::bits;  // of its subnet
};

// Those that are up, IPv4 before IPv6. Empty if the kernel will not say.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::vector<interface_address> host_interfaces() {
  struct owner {
    ifaddrs* first = nullptr;
    ~owner() { ::freeifaddrs(first); }
  } list;
  std::vector<interface_address> found;
  if (::getifaddrs(&list.first) != 0) {
    if (is_shortage(errno)) fail_system("cannot list the network interfaces");
    return found;
  }
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ifaddrs* entry = list.first; entry != nullptr; entry = entry->ifa_next) {
      if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != family) continue;
      interface_address one{.address = ip_address::of(entry->ifa_addr)};
      if ((entry->ifa_flags & IFF_UP) == 0 || one.address.needs_scope()) continue;
      std::string_view(entry->ifa_name).copy(one.name.data(), one.name.size() - 1);
      if (entry->ifa_netmask != nullptr) {
        const ip_address mask = ip_address::of(entry->ifa_netmask);
        for (const unsigned char byte : std::span(mask.bytes).last(family == AF_INET ? 4 : 16)) {
          one.prefix -= 8 - static_cast<unsigned>(std::popcount(byte));
        }
      }
      found.push_back(one);
    }
  }
  return found;
}

// Whether one term names this address: "eth0", "ib*", "10.1.2.3", "10.1.0.0/16", "[fd00::1]" or "fd00::/64".
[[nodiscard, gnu::cold, gnu::noinline]] inline bool term_names(std::string_view term, const interface_address& one,
                                                               std::string_view setting) {
  const std::size_t slash = std::min(term.find('/'), term.size());
  std::string_view host = term.substr(0, slash);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  ip_address subnet;
  const bool numeric = subnet.parse(std::string(host));
  if (slash == term.size()) {
    return numeric ? subnet == one.address : ::fnmatch(std::string(term).c_str(), one.name.data(), FNM_CASEFOLD) == 0;
  }
  const std::string_view digits = term.substr(slash + 1);
  unsigned prefix = 0;
  for (const char digit : digits) prefix = prefix * 10 + static_cast<unsigned>(digit - '0');
  if (subnet.is_v4()) prefix += ip_address::v4_prefix;
  if (!numeric || digits.empty() || digits.size() > 3 || prefix > ip_address::bits ||
      digits.find_first_not_of("0123456789") != std::string_view::npos) {
    fail(errc::invalid_argument, {setting, ": \"", term, "\" is not a subnet. Write one like 10.1.0.0/16."});
  }
  return subnet.is_v4() == one.address.is_v4() && subnet.shares_prefix(one.address, prefix);
}

inline constexpr std::string_view interface_separators = ",;| \t\r\n\"'";

[[nodiscard]] inline bool names_no_interface(std::string_view choice) noexcept {
  return choice.find_first_not_of(interface_separators) == std::string_view::npos;
}

// "eth0 | eth1" gives each rail of a striped transport its own choice. With more rails than choices it starts over.
[[nodiscard]] inline std::string_view choice_of_rail(std::string_view choices, std::size_t rail) noexcept {
  rail %= static_cast<std::size_t>(std::count(choices.begin(), choices.end(), '|')) + 1;
  for (; rail != 0; --rail) choices.remove_prefix(choices.find('|') + 1);
  return choices.substr(0, choices.find('|'));
}

// The addresses that `choice` names, in its order. It is a list of terms; a ^ or ! excludes all the terms after it.
// With no term to include, it means everything. `setting` names the choice in errors.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::vector<interface_address> choose_interfaces(
    const std::vector<interface_address>& all, std::string_view choice, std::string_view setting) {
  const std::size_t mark = std::min(choice.find_first_of("^!"), choice.size());
  const auto next_term = [](std::string_view& rest) {
    while (!rest.empty() && (names_no_interface(rest.substr(0, 1)) || rest[0] == '^' || rest[0] == '!')) {
      rest.remove_prefix(1);
    }
    const std::string_view term = rest.substr(0, rest.find_first_of(interface_separators));
    rest.remove_prefix(term.size());
    return term;
  };
  std::vector<interface_address> chosen;
  std::string_view wanted = names_no_interface(choice.substr(0, mark)) ? "*" : choice.substr(0, mark);
  for (std::string_view term; !(term = next_term(wanted)).empty();) {
    for (const interface_address& one : all) {
      bool take = term_names(term, one, setting);
      std::string_view unwanted = choice.substr(mark);
      for (std::string_view out; !(out = next_term(unwanted)).empty();) take &= !term_names(out, one, setting);
      for (const interface_address& earlier : chosen) take &= earlier.address != one.address;
      if (take) chosen.push_back(one);
    }
  }
  if (chosen.empty() && !names_no_interface(choice)) {
    std::string known;
    for (const interface_address& one : all) {
      append(known, {known.empty() ? "" : ", ", one.name.data(), " (", one.address.to_string(), ")"});
    }
    fail(errc::invalid_argument, {setting, " is \"", choice, "\", which leaves no interface that is up. This host has ",
                                  known.empty() ? "none" : known.c_str(), "."});
  }
  return chosen;
}

}  // namespace sennit::detail
