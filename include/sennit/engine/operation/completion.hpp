// How operations begin with a peer and how they end. Each passes through complete() exactly once.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/operation/origin.hpp>

namespace sennit::detail {

void release_operation(core& engine, operation& op) noexcept;

// On a revoked communicator, that is the cause of every failure.
inline void note_failure(operation& op, errc outcome, const char* why) noexcept {
  const bool revoked = op.owner != nullptr && op.owner->revoked;
  op.result.error = revoked ? errc::revoked : outcome;
  op.result.bytes = 0;
  op.why = revoked ? nullptr : why;
}

[[gnu::noinline]] inline void start_event(core& engine, operation& op) {
  op.flags |= observed;
  op.method = "none";
  op.started = engine.now();
  op.communicator = op.owner != nullptr ? communicator_id(op.owner->context)
                                        : find_communicator(engine, op.key.what, op.sending ? op.other : nullptr);
}

inline void begin_observing(core& engine, operation& op) {
  if (engine.facts.observed) start_event(engine, op);
}

// Does what the flags of a complete operation ask for.
void run_completion(core& engine, operation& op) noexcept;

// The operation is in no list, and nothing touches its buffer any more.
[[gnu::always_inline]] inline void complete(core& engine, operation& op) noexcept {
  engine.operations.mark_done(op);
  if (op.flags != 0) [[unlikely]] {
    run_completion(engine, op);
  }
}

// For an operation that has not met a peer.
[[gnu::cold]] void complete_with(core& engine, operation& op, errc outcome, const char* why) noexcept;

void begin_transfer(core& engine, operation& op, peer& other, stage now) noexcept;

// Decides an operation that is with a peer. push() completes it once its buffer is free.
void finish(core& engine, operation& op, errc outcome, const char* why = nullptr) noexcept;

// Also has the other end finish with `outcome`, if it is known.
inline void finish_both(core& engine, operation& op, errc outcome, const char* why = nullptr) noexcept {
  if (op.now == stage::closing) return;
  op.owes_fin = op.partner != 0;
  op.fin_code = outcome;
  finish(engine, op, outcome, why);
}

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void release_operation(core& engine, operation& op) noexcept {
  if (op.exposed) engine.conceal(op);
  if ((op.flags & compound) != 0) delete op.parent;
  engine.operations.mark_done(op);
  engine.operations.release(op);
}

[[gnu::noinline]] SENNIT_DECL void run_completion(core& engine, operation& op) noexcept {
  if ((op.flags & staged) != 0 && !settle_staging(op.data)) note_failure(op, errc::io_error, device_copy_failed);
  if ((op.flags & observed) != 0) {
    engine.record({op.sending ? operation_kind::send : operation_kind::receive, op.method, op.result, op.started,
                   engine.now(), op.communicator, is_collective(op.key.what, op.communicator)});
    op.clear(observed);
  }
  if ((op.flags & buffered) != 0) engine.buffered_sends.give_back(op.data.size());
  if ((op.flags & owns_copy) != 0) engine.pool.give_back(op.data.base(), op.data.size());
  op.clear(overdue);
  op.isolate();
  if ((op.flags & notifies) != 0) {
    engine.gate.close();
    op.completion_queue->push_back(op);
  } else if ((op.flags & detached) != 0) {
    release_operation(engine, op);
  }
}

[[gnu::noinline]] SENNIT_DECL void complete_with(core& engine, operation& op, errc outcome, const char* why) noexcept {
  note_failure(op, outcome, why);
  complete(engine, op);
}

[[gnu::noinline]] SENNIT_DECL void begin_transfer(core& engine, operation& op, peer& other, stage now) noexcept {
  engine.operations.begin_transfer(op, other, now);
  engine.gate.close_to_spinning();
  op.isolate();
  op.partner = op.moved = op.in_flight = 0;
  op.owes_fin = op.announced = op.revoking = op.withdrawn = op.rma_failed = false;
  op.carries = op.plain = op.stale_opening = false;
  op.protocol = no_route;
  op.state_bytes = {};
}

[[gnu::noinline]] SENNIT_DECL void finish(core& engine, operation& op, errc outcome, const char* why) noexcept {
  if (op.now == stage::closing) return;
  if (outcome != errc::ok) note_failure(op, outcome, why);
  if (op.other->incoming.receive == &op) op.other->incoming.receive = nullptr;
  op.unlink();
  op.now = stage::closing;
  engine.work.schedule(op);
}

#endif

}  // namespace sennit::detail
