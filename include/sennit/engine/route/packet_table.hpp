// Numbers a route's openings and packets by their place in its list of protocols, so that adding a protocol needs no
// edit to the library, and says the same in words for the fingerprint.
#pragma once

#include <sennit/base/text.hpp>
#include <sennit/base/type_list.hpp>
#include <sennit/protocol/concept.hpp>
#include <sennit/protocol/first_of.hpp>
#include <sennit/wire/frame.hpp>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

namespace sennit::detail {

template <class Packet>
inline constexpr std::size_t wire_bytes = std::is_empty_v<Packet> ? 0 : sizeof(Packet);

// Whether the receiver may answer an opening, which then carries the sender's id.
template <class Protocol>
inline constexpr bool answered = !Protocol::carries_payload || packets_of<Protocol>::size != 0;

template <class Protocol, class Packet>
struct packet_entry {
  using owner = Protocol;
  using packet = Packet;
};

template <class Protocols>
struct packet_table;

// The openings come first, so that an opening's position is its protocol's.
template <class... Protocols>
struct packet_table<type_list<Protocols...>> {
  template <class Protocol, class... Packets>
  static auto entries_of(type_list<Packets...>) -> type_list<packet_entry<Protocol, Packets>...>;

  using protocols = type_list<Protocols...>;
  using packets = joined<decltype(entries_of<Protocols>(packets_of<Protocols>{}))...>;

  static constexpr std::size_t first_packet_kind = first_protocol_kind + protocols::size;
  static_assert(first_packet_kind + packets::size <= 256, "sennit: this route has more than 240 kinds of packet.");

  static constexpr std::array<std::string_view, protocols::size> names{Protocols::name...};
  // One more than the longest message for the direct paths.
  static constexpr std::size_t direct_below = plain_below<front<protocols>>;

  template <class Protocol>
  static constexpr std::size_t position = index_in<Protocol>(protocols{});

  template <class Protocol, class Packet>
  static constexpr std::size_t packet_kind = first_packet_kind + index_in<packet_entry<Protocol, Packet>>(packets{});

  template <class... Packets>
  static void describe_packets(std::string& out, type_list<Packets...> /*packets*/) {
    (append(out, {",", wire_bytes<Packets>}), ...);
  }

  template <class Protocol>
  static void describe_movers(std::string& out) {
    if constexpr (requires { Protocol::mover_names; }) {
      for (const std::string_view mover : Protocol::mover_names) append(out, {"/", mover});
    }
  }

  // " eager[0] rendezvous[26,8]/stream"
  static void describe(std::string& out) {
    ((append(out, {" ", Protocols::name, "[", wire_bytes<typename Protocols::opening>}),
      describe_packets(out, packets_of<Protocols>{}), append(out, {"]"}), describe_movers<Protocols>(out)),
     ...);
  }
};

}  // namespace sennit::detail
