// Receives one route's frames from its transport, restores their order if need be, and hands each to its handler.
#pragma once

#include <sennit/engine/matching/eager_delivery.hpp>
#include <sennit/engine/route/arrival.hpp>
#include <sennit/engine/route/landing.hpp>
#include <sennit/engine/route/packet_table.hpp>
#include <sennit/transport/concept.hpp>

#include <cstring>
#include <optional>

namespace sennit::detail {

template <class Route>
class sink {
 public:
  explicit sink(core& engine) noexcept : engine_(engine) {}

  [[gnu::always_inline]] void on_frame(int index, bytes_view frame) {
    if constexpr (Route::transport_type::ordered) {
      handle(engine_.peers.at(index), frame);
    } else {
      reorder(engine_.peers.at(index), frame);
    }
  }

  // Pops the leading frames that are whole `eager` messages. Tells whether there were any.
  template <class Run>
  [[gnu::always_inline]] bool on_run(int index, Run& frames) noexcept {
    static_assert(Route::transport_type::ordered);
    return table::direct_below != 0 && on_eager_run(engine_, engine_.peers.at(index), frames);
  }

  void on_peer_error(int index, std::string_view cause) { lose_to_its_end(engine_, engine_.peers.at(index), cause); }
  void on_done(transfer_token token, bool ok) noexcept {
    on_transfer_done(engine_, static_cast<std::uint64_t>(token), ok);
  }
  [[nodiscard]] bool sated() const noexcept { return engine_.work.sated(); }

  void on_frame_head(int index, bytes_view head, std::size_t frame_bytes) {
    peer& from = engine_.peers.at(index);
    dispatch(from, head);
    begin_partial(engine_, from, head, frame_bytes - head.size());
  }
  void on_frame_part(int index, bytes_view part) { on_part(engine_, engine_.peers.at(index), part); }
  const cursor* landing(int index) { return landing_for(engine_, engine_.peers.at(index), scratch_); }
  void on_landed(int index, std::size_t bytes) { detail::on_landed(engine_, engine_.peers.at(index), bytes); }

  std::optional<pinned_place> on_long_frame(int index, bytes_view numbered, std::size_t frame_bytes)
    requires(!Route::transport_type::ordered)
  {
    peer& from = engine_.peers.at(index);
    const bytes_view head = numbered.subspan(frame_number_bytes);
    const bool is_segment = frame_header::read(head.data()).kind() == segment_kind;
    if (from.order.waiting() != 0 || (!is_segment && !from.order.admit(load_little<std::uint32_t>(numbered.data())))) {
      return {};
    }
    on_frame_head(index, head, frame_bytes - frame_number_bytes);
    return pin_rest(engine_, from);
  }
  void on_pinned(int index, transfer_token token, std::size_t bytes) {
    detail::on_pinned(engine_, engine_.peers.at(index), token, bytes);
  }

 private:
  using table = packet_table<typename Route::protocols>;

  [[gnu::always_inline]] void handle(peer& from, bytes_view frame) {
    if (table::direct_below != 0 && on_eager_frame(engine_, from, frame)) [[likely]] {
      return;
    }
    dispatch(from, frame);
  }

  [[gnu::noinline]] void dispatch(peer& from, bytes_view frame) {
    if (from.lost()) return;
    if (frame.size() < frame_header::bytes) return lose_to_bad_frame(engine_, from, "too short");
    const frame_header header = frame_header::read(frame.data());
    const bytes_view body = frame.subspan(frame_header::bytes);
    const std::size_t kind = header.kind();
    if (kind < first_protocol_kind) return on_control_frame(engine_, from, header, body);
    bool good = false;
    if (kind < table::first_packet_kind) {
      visit_at(typename table::protocols{}, kind - first_protocol_kind,
               [&]<class Protocol>() { good = handle_opening<Protocol>(from, header, body); });
    } else {
      visit_at(typename table::packets{}, kind - table::first_packet_kind, [&]<class Entry>() {
        good = handle_packet<typename Entry::owner, typename Entry::packet>(from, header, body);
      });
    }
    if (!good) lose_to_bad_frame(engine_, from, "a packet that its protocol does not allow");
  }

  template <class Protocol>
  bool handle_opening(peer& from, frame_header header, bytes_view body) {
    constexpr std::size_t id_bytes = answered<Protocol> ? 8 : 0;
    constexpr std::size_t fixed = id_bytes + wire_bytes<typename Protocol::opening>;
    if (body.size() < fixed) return false;
    envelope head{header.value(),
                  0,
                  {},
                  from.index,
                  table::template position<Protocol>,
                  Protocol::carries_payload,
                  plain_below<Protocol> != 0,
                  false};
    if constexpr (answered<Protocol>) {
      head.partner = load_little<std::uint64_t>(body.data());
      if (head.partner == 0 || head.partner >> 56 != 0) return false;
    }
    copy_small(head.opening.data(), body.data() + id_bytes, fixed - id_bytes);
    on_opening(engine_, from, header.word, head, body.subspan(fixed));
    return true;
  }

  template <class Protocol, class Packet>
  bool handle_packet(peer& from, frame_header header, bytes_view body) {
    if (body.size() != wire_bytes<Packet>) return false;
    Packet packet{};
    std::memcpy(static_cast<void*>(&packet), body.data(), wire_bytes<Packet>);
    operation* const op = packet_target(engine_, from, header, table::template position<Protocol>);
    return op == nullptr || Protocol::on_packet(*op, packet);
  }

  [[gnu::noinline]] void reorder(peer& from, bytes_view numbered) {
    if (from.lost()) return;
    if (numbered.size() < frame_number_bytes + frame_header::bytes)
      return lose_to_bad_frame(engine_, from, "too short");
    const auto number = load_little<std::uint32_t>(numbered.data());
    const bytes_view frame = numbered.subspan(frame_number_bytes);
    if (frame_header::read(frame.data()).kind() == segment_kind) return dispatch(from, frame);
    if (!from.order.admit(number)) {
      // Credit bounds what an honest peer can have on the way; the rest allows for headers and replies.
      const auto budget =
          static_cast<std::size_t>(2 * from.budget.granted().bytes + 256 * from.budget.granted().offers) + 4 * mib;
      if (!from.order.keep(number, frame, budget, engine_.pool))
        lose_to_bad_frame(engine_, from, "a number out of range");
      return;
    }
    handle(from, frame);
    while (sequencer::early_frame* const early = from.order.take_next()) {
      dispatch(from, early->bytes());
      sequencer::recycle(early, engine_.pool);
    }
  }

  core& engine_;
  cursor scratch_;
};

}  // namespace sennit::detail
