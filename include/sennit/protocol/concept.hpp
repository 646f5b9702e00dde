// What a protocol is: a stateless type that moves one matched message. The engine orders and matches the openings,
// checks every id and length, and retries what the transport refuses, so a protocol cannot break those.
//
//   accepts(facts)        whether to take a message
//   open(port, send)      makes the packet that travels with the envelope
//   advance(port, end)    runs at the sender once the opening has left, at the receiver once it is matched, and again
//                         after each packet, segment or finished transfer, or when a refused send may work
//   on_packet(end, p)     notes one of `packets` in the state; false means that the peer broke the protocol
//   abort(end)            optional: the transfer is ending in an error, so release what the state holds
//
// With carries_payload, the engine sends the whole message behind the opening, charges it to the receiver's budget for
// unexpected payload, and stores it before the receiver's first advance(). The cursor then stands behind what has left
// or has been stored, so seek(0) before reading it. Without carries_payload the opening is only an offer, and the
// cursor is at 0. Each end completes only through finish() or the other's finish_both().
#pragma once

#include <sennit/base/errc.hpp>
#include <sennit/base/options.hpp>
#include <sennit/base/type_list.hpp>
#include <sennit/protocol/transfer.hpp>
#include <sennit/transport/concept.hpp>

#include <concepts>
#include <string_view>
#include <type_traits>

namespace sennit {
namespace detail {

// All that a port offers. One that answers false or `again` has also arranged for another advance().
struct port_archetype {
  [[nodiscard]] const limits& link() const;
  [[nodiscard]] const options& settings() const;

  // To the other end. The sender can do this only after a packet has come from the receiver.
  template <wire_packet Packet>
  bool send(transfer& end, const Packet& packet);
  // Sends the payload from `moved` up to `limit`. It lands in the receiver's buffer, in any order, and counts there.
  bool send_segments(transfer& end, std::size_t limit);

  // Completes this end, or both, as soon as the buffer is free.
  void finish(transfer& end, errc outcome = errc::ok);
  void finish_both(transfer& end, errc outcome = errc::ok);

  // Opens a contiguous buffer until the transfer ends, in place of any earlier exposure. Null if it cannot.
  const remote_key* expose(transfer& end, access_rights rights);
  // While this is set, nothing but the peer's word or its end frees the buffer.
  void await_remote_writes(transfer& end, bool awaiting);
  // Between equal offsets of the two buffers, at most link().rma_bytes. A failure also sets rma_failed.
  post get(transfer& end, const remote_key& far, std::size_t offset, std::size_t bytes);
  post put(transfer& end, const remote_key& far, std::size_t offset, std::size_t bytes);
  // Whether it would pay for the peer to map this buffer, and whether the peer's can be mapped here.
  [[nodiscard]] bool mappable(const transfer& end) const;
  [[nodiscard]] bool mappable(const remote_key& far, std::size_t bytes);
};

template <class Protocol>
struct packet_list {
  using type = type_list<>;
};
template <class Protocol>
  requires requires { typename Protocol::packets; }
struct packet_list<Protocol> {
  using type = typename Protocol::packets;
};

template <class Protocol>
using packets_of = typename packet_list<Protocol>::type;

template <class Handler, class... Packets>
consteval bool handles(type_list<Packets...> /*packets*/) {
  return (... && (wire_packet<Packets> && requires(transfer& end, const Packets& packet) {
            { Handler::on_packet(end, packet) } -> std::same_as<bool>;
          }));
}

}  // namespace detail

template <class P>
concept protocol = requires(const message_facts& facts, detail::port_archetype& port, transfer& end) {
  { P::name } -> std::convertible_to<std::string_view>;
  typename std::bool_constant<P::carries_payload>;
  requires wire_packet<typename P::opening>;
  { P::accepts(facts) } -> std::same_as<bool>;
  { P::open(port, end) } -> std::same_as<typename P::opening>;
  P::advance(port, end);
  requires detail::handles<P>(detail::packets_of<P>{});
};

}  // namespace sennit
