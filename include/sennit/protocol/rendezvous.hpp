// Offers the message and moves it only once a receive has matched. The receiver takes the first mover that works, since
// only it knows its layout and whether registration succeeded. `stream` always works, and is tried last if not listed.
#pragma once

#include <sennit/base/type_list.hpp>
#include <sennit/protocol/concept.hpp>
#include <sennit/protocol/diagnosis.hpp>
#include <sennit/protocol/mover.hpp>
#include <sennit/protocol/stream.hpp>

#include <array>
#include <string_view>

namespace sennit {

template <class... Movers>
struct rendezvous {
  static_assert(((mover<Movers> || detail::diagnose_protocol_part<Movers>()) && ...),
                "sennit: rendezvous<...> takes only movers, such as rdma_get, rdma_put and stream.");

 private:
  using listed = detail::joined<detail::list_if<mover<Movers>, Movers>...>;
  using movers = detail::joined<listed, detail::list_if<!detail::contains<stream, listed>, stream>>;

  template <class... Each>
  static auto packets_in(type_list<Each...>) -> detail::joined<detail::packets_of<Each>...>;
  template <class... Each>
  static consteval auto names_in(type_list<Each...> /*movers*/) {
    return std::array<std::string_view, sizeof...(Each)>{Each::name...};
  }
  template <class... Each>
  static consteval bool all_need_rma(type_list<Each...> /*movers*/) {
    return sizeof...(Each) > 0 && (Each::needs_rma && ...);
  }

 public:
  static constexpr std::string_view name = "rendezvous";
  static constexpr bool carries_payload = false;
  static constexpr bool needs_rma = all_need_rma(listed{});

  // Both ends must have the same ones in the same order, since a mover is known by its position.
  static constexpr auto mover_names = names_in(movers{});

  using inner_policies = movers;
  using opening = offer;
  using packets = decltype(packets_in(movers{}));

  static bool accepts(const message_facts& /*message*/) noexcept { return true; }

  static offer open(auto& port, transfer& send) {
    offer made{};
    made.contiguous = send.data.contiguous();
    const bool worth = detail::any_of(movers{}, [&]<class Mover>() { return Mover::worth_a_key(port, send); });
    if (const remote_key* key = worth ? port.expose(send, access_rights::read) : nullptr) {
      made.key = *key;
      made.has_key = 1;
    }
    return made;
  }

  static void advance(auto& port, transfer& end) {
    auto& state = end.state<mover_state>();
    if (end.sending) {
      detail::visit_at(movers{}, state.mover - 1U, [&]<class Mover>() { Mover::push(port, end); });
      return;
    }
    pulled outcome = end.bytes() == 0 ? pulled::all : pulled::failed;
    std::uint8_t position = 0;
    detail::any_of(movers{}, [&]<class Mover>() {
      if (outcome != pulled::failed) return true;
      if (++position < state.mover) return false;
      if (position > state.mover) {
        state = {};
        state.mover = position;
        end.rma_failed = false;
        end.method = Mover::name;
        if (!Mover::start(port, end)) return false;
      }
      outcome = Mover::pull(port, end);
      return false;
    });
    if (outcome != pulled::not_yet) port.finish_both(end, outcome == pulled::all ? errc::ok : errc::io_error);
  }

  // The sender follows whichever mover the receiver speaks for.
  template <class Packet>
  static bool on_packet(transfer& end, const Packet& packet) {
    auto& state = end.state<mover_state>();
    std::uint8_t position = 0;
    return detail::any_of(movers{}, [&]<class Mover>() {
      ++position;
      if constexpr (detail::contains<Packet, detail::packets_of<Mover>>) {
        if (end.sending && state.mover < position) {
          state = {};
          state.mover = position;
          end.method = Mover::name;
        }
        return state.mover == position && Mover::on_packet(end, packet);
      }
      return false;
    });
  }
};

}  // namespace sennit
