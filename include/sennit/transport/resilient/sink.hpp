// The sink under a resilient transport. It takes the headers off, and passes each frame on once: a frame that a break
// has cut short goes on where it stopped.
#pragma once

#include <sennit/transport/resilient/link_table.hpp>

#include <algorithm>
#include <optional>

namespace sennit::detail {

template <class Sink, bool Ordered>
class resilient_sink {
  static constexpr bool lands = !Ordered && pinning_sink<Sink>;

 public:
  resilient_sink(Sink& sink, resilient_table& table) noexcept : sink_(sink), table_(table) {}

  void on_frame(int peer, bytes_view frame) {
    if (frame.size() < resend_header::bytes) [[unlikely]]
      return table_.fail(peer, "it sent a frame with no header");
    resilient_link& from = table_.at(peer);
    const resend_header header = resend_header::read(frame.data());
    const bytes_view body = frame.subspan(resend_header::bytes);
    if (header.what != resend_header::kind::frame) [[unlikely]] {
      if (table_.take_ack(peer, from, header)) table_.on_control(peer, header);
      return;
    }
    if constexpr (Ordered) {
      if (header.serial != from.seen.expected() || from.partial.size != 0) [[unlikely]] {
        return on_frame_head(peer, frame, frame.size());
      }
      if (!table_.take_ack(peer, from, header)) return;
      from.seen.take(body.size());
    } else {
      if (!table_.take_ack(peer, from, header)) return;
      if constexpr (lands) {
        if (from.landing) [[unlikely]]
          return on_frame_while_landing(peer, header.serial, body);
      }
      const arrivals::verdict verdict = from.seen.admit(header.serial, body.size());
      if (verdict == arrivals::verdict::repeated) return table_.on_repeat(peer);
      if (verdict == arrivals::verdict::impossible) return table_.fail(peer, out_of_turn);
    }
    table_.on_arrival(peer, from);
    sink_.on_frame(peer, body);
  }

  [[gnu::noinline]] void on_frame_head(int peer, bytes_view head, std::size_t frame_bytes) {
    resilient_link& from = table_.at(peer);
    const resend_header header = resend_header::read(head.data());
    const std::size_t size = frame_bytes - resend_header::bytes;
    if (!table_.take_ack(peer, from, header)) return;
    frame_in_parts& partial = from.partial;
    if (header.serial - from.seen.expected() < 0) {
      partial.repeat = size;
      table_.on_repeat(peer);
    } else if (header.what == resend_header::kind::frame && header.serial == from.seen.expected() &&
               (partial.size == 0 || partial.size == size)) {
      partial.size = size;
      partial.repeat = partial.given;
    } else {
      return table_.fail(peer, out_of_turn);
    }
    on_frame_part(peer, head.subspan(resend_header::bytes));
  }

  std::optional<pinned_place> on_long_frame(int peer, bytes_view head, std::size_t frame_bytes)
    requires lands
  {
    resilient_link& from = table_.at(peer);
    const resend_header header = resend_header::read(head.data());
    const bytes_view given = head.subspan(resend_header::bytes);
    const std::size_t size = frame_bytes - resend_header::bytes;
    const bool expected = header.what == resend_header::kind::frame && header.serial == from.seen.expected();
    if (!expected || !table_.take_ack(peer, from, header)) return {};
    if (!from.landing) {
      const std::optional<pinned_place> rest = sink_.on_long_frame(peer, given, size);
      if (!rest) return {};
      from.landing = {size, given.size(), *rest};
    }
    if (from.landing->size != size || from.landing->given != given.size()) return {};
    return pinned_place{from.landing->rest.place, landing_token};
  }

  void on_pinned(int peer, transfer_token /*token*/, std::size_t bytes)
    requires lands
  {
    sink_.on_pinned(peer, end_landing(peer).rest.token, bytes);
  }

  void on_frame_part(int peer, bytes_view part)
    requires lands
  {
    end_landing(peer);
    sink_.on_frame_part(peer, part);
  }

  void on_frame_part(int peer, bytes_view part)
    requires(!lands)
  {
    resilient_link& from = table_.at(peer);
    frame_in_parts& partial = from.partial;
    const std::size_t repeated = std::min(part.size(), partial.repeat);
    partial.repeat -= repeated;
    part = part.subspan(repeated);
    if (part.empty() || !from.open) return;
    partial.given >= min_frame_bytes ? sink_.on_frame_part(peer, part) : begin(peer, partial, part);
    count(peer, part.size());
  }

  [[nodiscard]] const cursor* landing(int peer) {
    const resilient_link& from = table_.at(peer);
    return from.open && from.partial.repeat == 0 && from.partial.given >= min_frame_bytes ? sink_.landing(peer)
                                                                                          : nullptr;
  }

  void on_landed(int peer, std::size_t bytes) {
    sink_.on_landed(peer, bytes);
    count(peer, bytes);
  }

  void on_done(transfer_token token, bool ok) noexcept {
    if (token == landing_token) return;  // the place stays pinned for the frame's next coming
    table_.gathers.on_released(table_.gathers.at(static_cast<std::size_t>(token)), ok);
  }
  void on_break(int peer) { table_.on_break(peer); }
  void on_peer_error(int peer, std::string_view cause) { table_.fail(peer, cause); }
  [[nodiscard]] bool sated() { return sink_.sated(); }

 private:
  static constexpr const char* out_of_turn = "it sent a frame out of turn";

  static constexpr transfer_token landing_token{UINT64_MAX};

  [[gnu::cold, gnu::noinline]] void on_frame_while_landing(int peer, frame_serial serial, bytes_view body) {
    const resilient_link& from = table_.at(peer);
    if (serial != from.seen.expected()) return;
    if (body.size() != from.landing->size) return table_.fail(peer, out_of_turn);
    const frame_landing landed = end_landing(peer);
    const bytes_view rest = body.subspan(landed.given);
    if (landed.rest.place == nullptr) return sink_.on_frame_part(peer, rest);
    std::ranges::copy(rest, landed.rest.place);
    sink_.on_pinned(peer, landed.rest.token, rest.size());
  }

  frame_landing end_landing(int peer) {
    resilient_link& from = table_.at(peer);
    const frame_landing landed = *std::exchange(from.landing, std::nullopt);
    static_cast<void>(from.seen.admit(from.seen.expected(), landed.size));
    table_.on_arrival(peer, from);
    return landed;
  }

  // Without this layer's header, a head may be shorter than the sink is promised.
  void begin(int peer, frame_in_parts& partial, bytes_view part) {
    if (partial.given != 0 || part.size() < min_frame_bytes) {
      partial.head.insert(partial.head.end(), part.begin(), part.end());
      part = partial.head;
    }
    if (part.size() == partial.size) {
      sink_.on_frame(peer, part);
    } else if (part.size() >= min_frame_bytes) {
      sink_.on_frame_head(peer, part, partial.size);
    }
  }

  void count(int peer, std::size_t bytes) {
    resilient_link& from = table_.at(peer);
    frame_in_parts& partial = from.partial;
    if ((partial.given += bytes) != partial.size) return;
    from.seen.take(partial.size);
    partial.size = partial.given = 0;
    partial.head.clear();
    table_.on_arrival(peer, from);
  }

  Sink& sink_;
  resilient_table& table_;
};

}  // namespace sennit::detail
