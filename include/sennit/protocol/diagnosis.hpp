// Names the member that keeps a type from being the protocol or mover that it resembles.
#pragma once

#include <sennit/base/complaint.hpp>
#include <sennit/protocol/concept.hpp>
#include <sennit/protocol/mover.hpp>

#include <concepts>
#include <string_view>
#include <type_traits>

namespace sennit::detail {

template <class T>
concept named = requires {
  { T::name } -> std::convertible_to<std::string_view>;
};

template <class T>
concept resembles_protocol =
    requires { T::carries_payload; } || requires { typename T::opening; } || requires { &T::accepts; };

template <class T>
concept resembles_mover =
    !resembles_protocol<T> &&
    (requires { T::needs_rma; } || requires(port_archetype& port, transfer& end) { T::pull(port, end); });

template <class T>
concept lists_packets = requires { []<class... Packets>(type_list<Packets...>) {}(packets_of<T>{}); };

SENNIT_COMPLAINT(wire_struct,
                 "this struct, in `packets`, must have only little<> fields and bytes, at most 32 bytes in all: write "
                 "little<std::uint32_t>, not std::uint32_t.");
SENNIT_COMPLAINT(member_on_packet,
                 "each of this type's `packets` needs `static bool on_packet(transfer&, const Packet&)`.");
SENNIT_COMPLAINT(member_packets, "this type's `packets` must be a sennit::type_list of structs.");

template <class T, class... Packets>
void complain_of_packets(type_list<Packets...> /*packets*/) {
  if constexpr ((wire_packet<Packets> && ...)) {
    static_cast<void>(member_on_packet<T>);
  } else {
    static_cast<void>(wire_struct<front<joined<list_if<!wire_packet<Packets>, Packets>...>>>);
  }
}

SENNIT_COMPLAINT(protocol_name, "this protocol needs a `name`: add `static constexpr std::string_view name`.");
SENNIT_COMPLAINT(protocol_carries_payload, "this protocol needs `static constexpr bool carries_payload`.");
SENNIT_COMPLAINT(protocol_opening, "this protocol needs a struct `opening`, which may be empty.");
SENNIT_COMPLAINT(protocol_opening_size, "this protocol's `opening` is larger than 32 bytes.");
SENNIT_COMPLAINT(protocol_opening_field,
                 "a field of this protocol's `opening` has a wrong type: use little<> fields and bytes, such as "
                 "little<std::uint32_t> for std::uint32_t.");
SENNIT_COMPLAINT(protocol_accepts, "this protocol needs `static bool accepts(const message_facts&)`.");
SENNIT_COMPLAINT(protocol_open, "this protocol needs `static opening open(auto& port, transfer&)`.");
SENNIT_COMPLAINT(protocol_advance, "this protocol needs `static void advance(auto& port, transfer&)`.");

template <class P>
void complain_of_protocol() {
  if constexpr (!named<P>) {
    static_cast<void>(protocol_name<P>);
  } else if constexpr (!requires { typename std::bool_constant<P::carries_payload>; }) {
    static_cast<void>(protocol_carries_payload<P>);
  } else if constexpr (!requires { typename P::opening; }) {
    static_cast<void>(protocol_opening<P>);
  } else if constexpr (!(sizeof(typename P::opening) <= max_packet_bytes)) {
    static_cast<void>(protocol_opening_size<P>);
  } else if constexpr (!wire_packet<typename P::opening>) {
    static_cast<void>(protocol_opening_field<P>);
  } else if constexpr (!requires(const message_facts& facts) {
                         { P::accepts(facts) } -> std::same_as<bool>;
                       }) {
    static_cast<void>(protocol_accepts<P>);
  } else if constexpr (!requires(port_archetype& port, transfer& end) {
                         { P::open(port, end) } -> std::same_as<typename P::opening>;
                       }) {
    static_cast<void>(protocol_open<P>);
  } else if constexpr (!requires(port_archetype& port, transfer& end) { P::advance(port, end); }) {
    static_cast<void>(protocol_advance<P>);
  } else if constexpr (!lists_packets<P>) {
    static_cast<void>(member_packets<P>);
  } else {
    complain_of_packets<P>(packets_of<P>{});
  }
}

SENNIT_COMPLAINT(mover_name, "this mover needs a `name`: add `static constexpr std::string_view name`.");
SENNIT_COMPLAINT(mover_needs_rma, "this mover needs `static constexpr bool needs_rma`.");
SENNIT_COMPLAINT(mover_worth_a_key, "this mover needs `static bool worth_a_key(auto& port, transfer&)`.");
SENNIT_COMPLAINT(mover_start, "this mover needs `static bool start(auto& port, transfer&)`.");
SENNIT_COMPLAINT(mover_pull, "this mover needs `static pulled pull(auto& port, transfer&)`.");
SENNIT_COMPLAINT(mover_push, "this mover needs `static void push(auto& port, transfer&)`.");

template <class M>
void complain_of_mover() {
  if constexpr (!named<M>) {
    static_cast<void>(mover_name<M>);
  } else if constexpr (!requires { typename std::bool_constant<M::needs_rma>; }) {
    static_cast<void>(mover_needs_rma<M>);
  } else if constexpr (!requires(port_archetype& port, transfer& end) {
                         { M::worth_a_key(port, end) } -> std::same_as<bool>;
                       }) {
    static_cast<void>(mover_worth_a_key<M>);
  } else if constexpr (!requires(port_archetype& port, transfer& end) {
                         { M::start(port, end) } -> std::same_as<bool>;
                       }) {
    static_cast<void>(mover_start<M>);
  } else if constexpr (!requires(port_archetype& port, transfer& end) {
                         { M::pull(port, end) } -> std::same_as<pulled>;
                       }) {
    static_cast<void>(mover_pull<M>);
  } else if constexpr (!requires(port_archetype& port, transfer& end) { M::push(port, end); }) {
    static_cast<void>(mover_push<M>);
  } else if constexpr (!lists_packets<M>) {
    static_cast<void>(member_packets<M>);
  } else {
    complain_of_packets<M>(packets_of<M>{});
  }
}

// Tells whether it has given an error. It is silent about a type that is whole, or resembles neither.
template <class T>
consteval bool diagnose_protocol_part() {
  if constexpr (protocol<T> || mover<T>) {
    return false;
  } else if constexpr (resembles_protocol<T>) {
    return complains_with(complain_of_protocol<T>);
  } else if constexpr (resembles_mover<T>) {
    return complains_with(complain_of_mover<T>);
  }
  return false;
}

}  // namespace sennit::detail
