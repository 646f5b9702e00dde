// What happens when a peer is lost. Whole messages that it sent can still be received; all else that names it fails.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/completion.hpp>
#include <sennit/engine/core.hpp>

#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// Safe inside a sink. push() then tells the transport, and calls fail_operations().
[[gnu::cold, gnu::noinline]] inline void lose(core& engine, peer& gone, std::string_view cause) {
  // A peer that has finished a suspension closes its transports, and will be back. It cannot have finished before this
  // rank's last marker has left.
  const bool parted = gone.marker == last_marker && engine.marker == last_marker && gone.replies.empty();
  if (gone.lost || parted) return;
  gone.lost = gone.needs_care = engine.losses = true;
  gone.quick_below = gone.peek_spins = 0;
  gone.report_due = gone.starving = gone.starved = false;
  if (gone.incoming.held != nullptr) gone.incoming.held->head.broken = true;
  gone.incoming = {};
  gone.partial = {};
  engine.activate(gone);
  try {
    gone.cause.append(cause);
  } catch (const std::bad_alloc&) {
    gone.cause = "out of memory";  // short enough to need none
  }
}

[[gnu::cold, gnu::noinline]] inline void lose_to_bad_frame(core& engine, peer& from, const char* what) {
  lose(engine, from, text({"it sent a malformed frame (", what, ")"}));
}

// For a receive that no message has matched.
[[gnu::cold, gnu::noinline]] inline void end_posted(core& engine, operation& op, errc outcome,
                                                    const char* why = nullptr) noexcept {
  op.why = why;
  if ((op.duties & takes_many) != 0) return op.many->retire(outcome);
  engine.posted.remove(op);
  complete_with(engine, op, outcome, why);
}

// The transport has let go of the peer's transfers.
[[gnu::cold, gnu::noinline]] inline void fail_operations(core& engine, peer& gone) {
  gone.cut = true;
  gone.order.clear(engine.pool);
  const bool whole_rank = rank_is_lost(engine.peer_at(gone.rank));
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    operation& op = engine.operations[index];
    if (op.now == stage::posted && op.key.source == gone.rank && whole_rank) {
      op.other = &gone;
      end_posted(engine, op, errc::peer_lost);
    } else if (op.now == stage::notice && op.other == &gone) {
      op.unlink();
      engine.operations.release(op);
    } else if (op.with_peer() && op.other == &gone) {
      // One that was decided keeps its outcome, unless its payload was still on the way out.
      if (op.now == stage::closing && op.in_flight != 0 && op.result.error == errc::ok) {
        note_failure(op, errc::peer_lost, nullptr);
      }
      op.in_flight = 0;
      op.remote_writes = op.says_farewell = false;
      finish(engine, op, errc::peer_lost);
      op.unlink();
      engine.schedule(op);
    }
  }
  if (engine.extra != nullptr) engine.extra->note_loss(gone);
}

}  // namespace sennit::detail
SENNIT_COLD_END
