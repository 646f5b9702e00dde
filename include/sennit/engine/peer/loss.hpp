// What happens when a peer is lost. Whole messages that it sent can still be received; all else that names it fails.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/flow/flow_control.hpp>
#include <sennit/engine/operation/completion.hpp>
#include <sennit/engine/recovery/barred.hpp>
#include <sennit/engine/route/unfinished.hpp>

namespace sennit::detail {

// For a receive that no message has matched.
[[gnu::cold]] void end_posted(core& engine, operation& op, errc outcome, const char* why = nullptr) noexcept;

// Ends a posted receive of a communicator, if that one's faults bar it.
[[gnu::cold]] void end_if_barred(core& engine, operation& op);

// Tells the transports of the peers that lose() has marked.
[[gnu::cold]] void cut_lost_peers(core& engine);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

[[gnu::noinline]] SENNIT_DECL void end_posted(core& engine, operation& op, errc outcome, const char* why) noexcept {
  op.why = why;
  if ((op.flags & compound) != 0) return op.parent->retire(outcome);
  engine.posted.remove(op);
  complete_with(engine, op, outcome, why);
}

[[gnu::noinline]] SENNIT_DECL void end_if_barred(core& engine, operation& op) {
  const int from = op.key.source == any_source ? any_source : op.result.source;
  const bar found = bar_to_receive(*op.owner, from, (op.flags & heeds_losses) != 0);
  if (found.code == errc::ok) return;
  if (found.rank != any_source) {
    op.other = op.owner->member_at(found.rank).endpoint;
    op.result.source = found.rank;
  }
  end_posted(engine, op, found.code, found.why);
}

// The transport has let go of the peer's transfers.
[[gnu::cold, gnu::noinline]] inline void fail_operations(core& engine, peer& gone) {
  gone.mark_cut(engine.pool);
  const bool whole_rank = rank_is_lost(engine.peers.by_rank(gone.rank));
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    operation& op = engine.operations[index];
    if (op.now == stage::posted && op.key.source == gone.rank && whole_rank) {
      op.other = &gone;
      end_posted(engine, op, errc::peer_lost);
    } else if (op.now == stage::posted && (op.flags & heeds_losses) != 0 && op.owner != nullptr) {
      end_if_barred(engine, op);
    } else if (op.with_peer() && op.other == &gone) {
      // A whole message that needs no answer is its protocol's to finish, as it would be had it been held.
      if (op.now == stage::active && !op.sending && op.carries && op.partner == 0) continue;
      const bool unfinished = gone.said_goodbye() && !gone.unwound() && awaits_only_finish(op);
      // One that was decided keeps its outcome, unless its payload was still on the way out.
      if (op.now == stage::closing && op.in_flight != 0 && op.result.error == errc::ok) {
        note_failure(op, errc::peer_lost, nullptr);
      }
      op.in_flight = 0;
      op.remote_writes = op.owes_fin = false;
      finish(engine, op, unfinished ? errc::invalid_state : errc::peer_lost, unfinished ? unnamed_unfinished : nullptr);
      op.unlink();
      engine.work.schedule(op);
    }
  }
  engine.extensions.for_each([&](extension& each) { each.on_peer_lost(gone); });
}

[[gnu::noinline]] SENNIT_DECL void cut_lost_peers(core& engine) {
  for (const auto& each : engine.peers) {
    if (!each->lost() || each->cut()) continue;
    if (each->route() != no_route && !engine.life.offline()) engine.abort(*each);
    const allowance granted = each->budget.granted();
    each->budget.reclaim();
    if (each->budget.granted() != granted) wake_starved(engine);
    fail_operations(engine, *each);
  }
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
