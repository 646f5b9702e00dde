// Sends what waits for one peer: control frames and replies first, then each communicator's openings in the order of
// their calls, then bulk. Bulk goes before the openings once they have left it no room. Whatever the transport refuses
// stays at the head of its queue.
#pragma once

#include <sennit/engine/flow/flow_control.hpp>
#include <sennit/engine/operation/completion.hpp>
#include <sennit/engine/route/framer.hpp>
#include <sennit/engine/route/packet_table.hpp>
#include <sennit/engine/route/port.hpp>
#include <sennit/engine/route/unfinished.hpp>

#include <array>
#include <cstring>

namespace sennit::detail {

template <class Route>
class outbox {
 public:
  outbox(core& engine, typename Route::transport_type& transport, peer& to) noexcept : out_(engine, transport, to) {}

  [[nodiscard]] bool moved() const noexcept { return out_.moved(); }

  // The operation is in no queue, or at the head of one of this peer's. False if it must wait there.
  [[gnu::noinline]] bool run(operation& op) {
    blockage blocked = blockage::none;
    if (op.now == stage::active) {
      visit_at(protocols{}, op.protocol, [&]<class Protocol>() {
        port<Route, Protocol> world(out_, op);
        Protocol::advance(world, op);
        blocked = world.blocked();
        // With no packets to come, nothing would call it again.
        if constexpr (!answered<Protocol> && plain_below<Protocol> == 0) {
          if (op.now == stage::active && blocked == blockage::none && op.in_flight == 0)
            finish(out_.engine, op, errc::invalid_state, unnamed_unfinished);
        }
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
    out_.engine.work.activate(out_.to);
    return true;
  }

  // True if nothing is left that the transport could take.
  [[gnu::noinline]] bool drain() {
    if (drain_queues()) return true;
    out_.to.hold_direct_sends();
    return false;
  }

 private:
  using protocols = typename Route::protocols;
  using table = packet_table<protocols>;

  bool drain_queues() {
    peer& to = out_.to;
    if (to.report_due()) {
      if (!out_.send(amount_frame(credit_kind, to.budget.owed()))) return false;
      to.note_reported();
    }
    if (!send_control_frames() || !run_all(to.replies)) return false;
    bool bulk_moved = to.bulk_overtaken() && send_bulk();
    const unsigned before = out_.steps();
    const bool opened = send_openings();
    const bool overtaken = to.bulk_overtaken() || out_.steps() != before;
    to.refresh();
    bulk_moved = send_bulk() || bulk_moved;
    to.set_bulk_overtaken(overtaken && !bulk_moved && !to.bulk.empty());
    return opened && to.bulk.empty() && to.replies.empty() && to.control.empty();
  }

  bool send_control_frames() {
    for (control_queue& frames = out_.to.control; !frames.empty(); frames.pop(out_.engine.pool)) {
      if (!out_.send(frames.front())) return false;
    }
    return true;
  }

  // Tells whether anything moved.
  bool send_bulk() {
    const unsigned before = out_.steps();
    run_all(out_.to.bulk);
    return out_.steps() != before;
  }

  bool run_all(list<operation>& queue) {
    while (!queue.empty()) {
      if (!run(queue.front())) return false;
    }
    return true;
  }

  // False if its FIN was refused.
  bool close(operation& op) {
    const bool buffer_in_use = op.in_flight != 0 || op.remote_writes;
    if (op.owes_fin && op.in_flight == 0) {
      if (!out_.send(fin_for(op.partner, op.fin_code))) return false;
      op.owes_fin = false;
    }
    op.unlink();
    if (buffer_in_use) return true;
    // A gather fails only when its peer is going, and then the payload has not arrived.
    if (op.carries && op.rma_failed && op.result.error == errc::ok)
      note_failure(op, errc::peer_lost, "its link failed");
    const bool failed = op.result.error != errc::ok && op.result.error != errc::truncated;
    if (op.exposed && (failed || (op.flags & (persistent | detached)) != persistent)) out_.engine.conceal(op);
    if (failed) {
      visit_at(protocols{}, op.protocol, [&]<class Protocol>() {
        if (op.why != nullptr && *op.why == *unnamed_unfinished) blame<Protocol>(op);
        if constexpr (requires { Protocol::abort(op); }) Protocol::abort(op);
      });
    }
    out_.note_progress();
    complete(out_.engine, op);
    return true;
  }

  // The simulated network fails the run, even if the program ignores the error.
  template <class Protocol>
  [[gnu::cold]] void blame(operation& op) {
    op.why = unfinished_words<Protocol>.data();
    if constexpr (requires { out_.transport.note_misuse(op.why); }) out_.transport.note_misuse(op.why);
  }

  // False if the transport refused a frame. A send without credit moves to its communicator's backlog, and later sends
  // of that communicator follow it there.
  bool send_openings() {
    peer& to = out_.to;
    for (;;) {
      if (!to.backlogs.empty()) to.backlogs.close_empty(to.credit);
      if (to.credit.in_debt()) [[unlikely]] {
        pay_debt(out_.engine, to);
        // A request that overtook the refund would be lent too little.
        if (!send_control_frames()) return false;
      }
      operation* const first = to.first_send();
      if (first != nullptr && first->now == stage::opening) {
        if (!send_opening(*first)) return false;
      } else if (to.gated()) {
        return true;
      } else if (backlog* const queue = to.backlogs.empty() ? nullptr : to.backlogs.next(to.credit)) {
        if (!serve(*queue)) return false;
      } else if (first == nullptr) {
        return true;
      } else {
        const label context = without_tag(first->key.what);
        backlog* behind = to.backlogs.find(context);
        if (behind == nullptr && choose_protocol(*first, to.backlogs.was_refused(context)).cost.empty()) continue;
        if (behind == nullptr) behind = &to.backlogs.open(context);
        first->unlink();
        behind->push_back(*first);
      }
    }
  }

  // Opens the backlog's first send, or asks for the credit that it lacks. False if the transport refused that.
  [[gnu::cold]] bool serve(backlog& queue) {
    operation& op = queue.front();
    const shortage lack = choose_protocol(op, queue.refused());
    if (op.now == stage::opening) {
      op.unlink();
      out_.to.queue_send_first(op);
    } else if (!lack.cost.empty()) {
      const frame_kind kind = lack.has_fallback ? borrow_kind : starved_kind;
      if (!out_.send(amount_frame(kind, {lack.cost.bytes, 0}, queue.context()))) return false;
      queue.note_asked();
    }
    return true;
  }

  struct shortage {
    allowance cost;
    bool has_fallback = false;  // a later protocol could take the message if a loan is refused
  };

  // Gives a queued send its protocol, or fails it if none could ever take it. Otherwise it returns the credit to ask
  // for. Once a loan of bytes has been `refused`, it goes on to the later protocols.
  [[gnu::noinline]] shortage choose_protocol(operation& op, bool refused) {
    peer& to = out_.to;
    shortage lack;
    const bool chosen = any_of(protocols{}, [&]<class Protocol>() {
      const message_facts facts{op.message_bytes,
                                op.data.contiguous(),
                                op.mode == send_mode::synchronous,
                                table::template position<Protocol> + 1 == protocols::size,
                                to.link_limits(),
                                &out_.engine.settings};
      if (!Protocol::accepts(facts) || (facts.synchronous && !answered<Protocol>)) return false;
      const allowance cost = cost_of(Protocol::carries_payload, op.message_bytes);
      if (!to.credit.limit().covers(cost) && !to.credit.could_cover(cost)) return false;
      if (lack.cost.bytes != 0 && !refused) return lack.has_fallback = true, false;
      if (!to.credit.available().covers(cost)) return lack.cost = cost, false;
      to.credit.spend(cost);
      assign<Protocol>(op);
      return true;
    });
    if (chosen) return {};
    if (lack.cost.empty()) {
      finish(out_.engine, op, errc::unsupported,
             "no protocol of its route takes it, or it is larger than this rank's share of the receiver's "
             "options::unexpected_bytes. End the route's protocols with rendezvous<stream>.");
    }
    return lack;
  }

  template <class Protocol>
  void assign(operation& op) {
    op.now = stage::opening;
    op.protocol = table::template position<Protocol>;
    op.carries = Protocol::carries_payload;
    op.plain = plain_below<Protocol> != 0;
    op.method = Protocol::name;
    port<Route, Protocol> world(out_, op);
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
    if (op.revoking) finish(out_.engine, op, op.fin_code);
    run(op);
    return true;
  }

  framer<Route> out_;
};

}  // namespace sennit::detail
