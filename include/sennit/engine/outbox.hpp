// Sends what waits for one peer: credit and replies first, then openings in the order of their calls, then bulk.
// Whatever the transport refuses stays at the head of its queue, so waiting allocates nothing.
#pragma once

#include <sennit/engine/completion.hpp>
#include <sennit/engine/framer.hpp>
#include <sennit/engine/packet_table.hpp>
#include <sennit/engine/port.hpp>

#include <array>
#include <cstring>

namespace sennit::detail {

template <class Route>
class outbox {
 public:
  outbox(core& engine, typename Route::transport_type& transport, peer& to) noexcept : out_(engine, transport, to) {}

  [[nodiscard]] bool moved() const noexcept { return out_.moved; }

  // The operation is in no queue, or at the head of one of this peer's. False if it must wait there.
  [[gnu::noinline]] bool run(operation& op) {
    blockage blocked = blockage::none;
    if (op.now == stage::notice) {
      if (!out_.send({op.partner, op.key.what})) return false;
      op.bypass();
      out_.engine.operations.release(op);
      return true;
    }
    if (op.now == stage::active) {
      visit_at(protocols{}, op.protocol, [&]<class Protocol>() {
        port<Route, Protocol> world(out_);
        Protocol::advance(world, op);
        blocked = world.blocked();
      });
    }
    if (op.now == stage::closing) {
      if (close(op)) return true;
      blocked = blockage::reply;
    }
    list<operation>& queue = blocked == blockage::bulk ? out_.to.bulk : out_.to.replies;
    if (blocked != blockage::none && queue.starts_with(op)) return false;
    op.unlink();
    if (blocked == blockage::none) return true;
    queue.push_back(op);
    out_.engine.activate(out_.to);
    return true;
  }

  // True if nothing is left that the transport could take.
  [[gnu::noinline]] bool drain() {
    peer& to = out_.to;
    if (to.report_due) {
      const auto bytes = static_cast<std::uint64_t>(to.bytes_owed());
      if (!out_.send(frame_header::make(credit_kind, bytes, static_cast<std::uint64_t>(to.offers_owed)))) return false;
      to.until_report = to.report_step();
      to.offers_owed = 0;
      to.report_due = to.starved = false;
    }
    if (!run_all(to.replies)) return false;
    bool refused = false;
    while (!refused && !to.openings.empty() && may_open(to.openings.front()))
      refused = !send_opening(to.openings.front());
    if (to.starving && !to.starving_told) to.starving_told = out_.send(frame_header::make(starved_kind, 0, 0));
    if (to.openings.empty() && !to.gated && !to.needs_care && !out_.engine.careful) to.quick_below = to.quick_limit;
    return run_all(to.bulk) && !refused && to.starving == to.starving_told && to.replies.empty();
  }

 private:
  using protocols = typename Route::protocols;
  using table = packet_table<protocols>;

  bool run_all(list<operation>& queue) {
    while (!queue.empty()) {
      if (!run(queue.front())) return false;
    }
    return true;
  }

  // False if its last word was refused.
  bool close(operation& op) {
    const bool buffer_in_use = op.in_flight != 0 || op.remote_writes;
    if (op.says_farewell && op.in_flight == 0) {
      if (!out_.send(frame_header::make(ended_kind, op.partner, static_cast<std::uint64_t>(op.farewell)))) return false;
      op.says_farewell = false;
    }
    op.unlink();
    if (buffer_in_use) return true;
    // A gather fails only when its peer is going, and then the payload has not arrived.
    if (op.carries && op.rma_failed && op.result.error == errc::ok)
      note_failure(op, errc::peer_lost, "its link failed");
    const bool failed = op.result.error != errc::ok && op.result.error != errc::truncated;
    if (op.exposed && (failed || (op.duties & (persistent | detached)) != persistent)) out_.engine.conceal(op);
    if (failed) {
      visit_at(protocols{}, op.protocol, [&]<class Protocol>() {
        if constexpr (requires { Protocol::abort(op); }) Protocol::abort(op);
      });
    }
    out_.moved = true;
    complete(out_.engine, op);
    return true;
  }

  // Gives a queued send its protocol, or fails it if none could ever take it. False if it must wait for credit.
  bool may_open(operation& op) {
    peer& to = out_.to;
    if (op.now == stage::opening) return true;
    if (to.gated) return false;
    bool could_fit = false;
    const bool chosen = any_of(protocols{}, [&]<class Protocol>() {
      const message_facts facts{op.message_bytes, op.data.contiguous(), op.mode == send_mode::synchronous,
                                table::template position<Protocol> + 1 == protocols::size, to.link_limits};
      if (!Protocol::accepts(facts) || (facts.synchronous && !answered<Protocol>)) return false;
      std::int64_t& credit = Protocol::carries_payload ? to.credit.bytes : to.credit.offers;
      const std::int64_t charge = Protocol::carries_payload ? charge_for(op.message_bytes) : 1;
      could_fit = could_fit || !Protocol::carries_payload || charge <= to.share.bytes;
      if (credit < charge) return false;
      credit -= charge;
      assign<Protocol>(op);
      return true;
    });
    to.starving = !chosen && could_fit;
    to.starving_told = to.starving_told && to.starving;
    if (chosen || could_fit) return chosen;
    finish(out_.engine, op, errc::unsupported,
           "no protocol of its route takes it, or it is larger than this rank's share of the receiver's "
           "options::unexpected_bytes. End the route's protocols with rendezvous<stream>.");
    return !to.openings.empty() && may_open(to.openings.front());
  }

  template <class Protocol>
  void assign(operation& op) {
    op.now = stage::opening;
    op.protocol = table::template position<Protocol>;
    op.carries = Protocol::carries_payload;
    op.plain = plain_below<Protocol> != 0;
    op.method = Protocol::name;
    port<Route, Protocol> world(out_);
    const typename Protocol::opening opening = Protocol::open(world, op);
    std::memcpy(op.opening_bytes.data(), &opening, wire_bytes<typename Protocol::opening>);
    op.data.seek(0);
  }

  // True once the opening and all that it carries have left.
  bool send_opening(operation& op) {
    const std::size_t carried = op.carries ? op.message_bytes : 0;
    if (!op.announced) {
      std::array<std::byte, 8 + max_packet_bytes> body;  // NOLINT(*-member-init): filled below
      store_little(body.data(), op.id);
      std::memcpy(body.data() + 8, op.opening_bytes.data(), max_packet_bytes);
      bytes_view used;
      visit_at(protocols{}, op.protocol, [&]<class Protocol>() {
        used = bytes_view(body).first(8 + wire_bytes<typename Protocol::opening>).subspan(answered<Protocol> ? 0 : 8);
      });
      const frame_header header = frame_header::make(first_protocol_kind + op.protocol, op.message_bytes, op.key.what);
      op.announced = out_.take_turn() && out_.send(header, used, &op, out_.next_cut(op, carried));
      if (!op.announced) return false;
    }
    while (op.moved < carried) {
      const frame_header header = frame_header::make(fragment_kind, 0, op.moved);
      if (!out_.take_turn() || !out_.send(header, {}, &op, out_.next_cut(op, carried - op.moved))) return false;
    }
    op.unlink();
    op.now = stage::active;
    if (op.revoking) finish(out_.engine, op, op.farewell);
    run(op);
    return true;
  }

  framer<Route> out_;
};

}  // namespace sennit::detail
