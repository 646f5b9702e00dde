// A communicator's address as text, and making a peer of one. It holds the job's secret, so treat it like a password.
#pragma once

#include <sennit/base/settings.hpp>
#include <sennit/engine/lifecycle/connect.hpp>
#include <sennit/engine/lifecycle/handshake.hpp>
#include <sennit/membership/departure.hpp>

#include <climits>
#include <string>
#include <string_view>

namespace sennit {

inline constexpr std::size_t max_address_bytes = 64 * detail::kib;

namespace detail {

// The views point into the record that it was read from.
struct introduction {
  hello said;
  card transports;
  std::string_view listener_address;  // where it takes introductions
};

[[nodiscard]] inline std::string write_introduction(const core& engine, std::string_view listener_address) {
  return record_writer()
      .string(write_hello(engine, 1, {}, {}))
      .string(engine.local.cards)
      .string(listener_address)
      .bytes();
}

[[noreturn]] inline void fail_not_an_address() {
  fail(errc::invalid_argument, {"add: this is not an address. Pass the whole text that membership::address() gave."});
}

// Throws unless that rank and this one could talk.
[[nodiscard]] inline introduction read_introduction(const core& engine, std::string_view record) {
  constexpr const char* who = "add: the peer";
  record_reader in(record);
  const std::string_view greeting = in.string();
  record_reader cards(in.string());
  const std::string_view listener_address = in.string();
  if (!in.finished()) fail_not_an_address();
  introduction read{read_hello(greeting, who), {}, listener_address};
  check_compatible(read_hello(write_hello(engine, 1, {}, {}), who), read.said, who);
  read.transports = read_card(cards, engine.facts.routes, who);
  read.said.who.id = read.transports.id;
  return read;
}

inline constexpr std::string_view address_prefix = "sennit:";
inline constexpr std::string_view hex_digits = "0123456789abcdef";

[[nodiscard]] inline std::string encode_address(std::string_view record) {
  std::string out(address_prefix);
  for (const char byte : record) {
    out.push_back(hex_digits[static_cast<unsigned char>(byte) >> 4]);
    out.push_back(hex_digits[static_cast<unsigned char>(byte) & 15]);
  }
  return out;
}

[[nodiscard]] inline std::string decode_address(std::string_view address) {
  if (address.size() > max_address_bytes) {
    fail(errc::limit_exceeded,
         {"add: an address of ", address.size(), " bytes is past the limit of ", max_address_bytes});
  }
  std::string lower(trimmed(address));
  for (char& letter : lower) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  if (!lower.starts_with(address_prefix) || (lower.size() - address_prefix.size()) % 2 != 0) fail_not_an_address();
  std::string record;
  for (std::size_t at = address_prefix.size(); at < lower.size(); at += 2) {
    const std::size_t high = hex_digits.find(lower[at]);
    const std::size_t low = hex_digits.find(lower[at + 1]);
    if (high > 15 || low > 15) fail_not_an_address();
    record.push_back(static_cast<char>(high << 4 | low));
  }
  return record;
}

[[nodiscard]] inline peer* find_peer(const core& engine, std::uint64_t id) noexcept {
  for (const auto& each : engine.peers) {
    if (each->id() == id) return each.get();
  }
  return nullptr;
}

// Gives it the next rank.
inline peer& add_peer(core& engine, const introduction& newcomer) {
  if (const std::size_t present = sweep_departed(engine); present >= engine.settings.max_added_peers) {
    fail(errc::limit_exceeded, {"add: this rank has ", present, " added peers, which is options::max_added_peers"});
  }
  if (engine.peers.ranks() == INT_MAX) fail(errc::limit_exceeded, {"add: this rank has used all ", INT_MAX, " ranks"});
  record_reader own(engine.local.cards);
  const card mine = read_card(own, engine.facts.routes, "this rank");
  peer& other = engine.peers.add();
  try {
    other.name(newcomer.said.who.id, newcomer.said.who.where.host_name);
    other.start_credit(newcomer.transports.for_added, engine.peers.added_pool());
    choose_route(engine, other, newcomer.said.who, mine, newcomer.transports, true);
  } catch (...) {
    engine.peers.take_back_last();
    throw;
  }
  return other;
}

}  // namespace detail
}  // namespace sennit
