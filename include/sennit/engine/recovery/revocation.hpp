// Revoking a communicator. It is marked at once, even inside a sink, and the next push() ends its operations.
//
// The revoker tells every member. Each of those tells the ranks 1, 2, 4, ... places on, and tells all if its own
// informant is lost or it closes the communicator. So if one live rank hears, all do, at n log n frames without a
// death.
#pragma once

#include <sennit/engine/operation/cancel.hpp>
#include <sennit/engine/recovery/departure.hpp>

namespace sennit::detail {

// All of these need a push() afterwards.

// Refuses later operations, and leaves the pending ones to push(). It does nothing the second time.
[[gnu::cold]] void note_revoked(fault_record& faults, int revoker, int culprit, int informant) noexcept;

// On this rank's own initiative.
[[gnu::cold]] void revoke(fault_record& faults) noexcept;

// Ends an operation of a revoked communicator without the peer's word, unless the peer or the transport holds its
// buffer.
[[gnu::cold]] void interrupt(core& engine, operation& op);

// What push() does first after a loss or a notice. Returns true, since that is progress.
[[gnu::cold]] bool handle_faults(core& engine);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
#include <sennit/engine/operation/slot_walk.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail {

inline void plan_sweep(fault_record& faults) noexcept {
  core& engine = *faults.users.home;
  faults.sweep_due = true;
  engine.work.note_fault(*engine.self());
  engine.gate.close();
}

SENNIT_DECL void note_revoked(fault_record& faults, int revoker, int culprit, int informant) noexcept {
  if (faults.users.revoked) return;
  faults.revoker = revoker;
  faults.culprit = culprit;
  faults.informant = informant;
  faults.users.revoke();
  faults.collectives.revoke();
  faults.users.home->contexts.close(faults.users.context);
  plan_sweep(faults);
}

SENNIT_DECL void revoke(fault_record& faults) noexcept {
  if (faults.users.revoked) return;
  note_revoked(faults, faults.users.rank, first_lost_rank(faults.users), -1);
  tell_all_revoked(faults);
}

SENNIT_DECL void interrupt(core& engine, operation& op) {
  cancel(engine, op);
  if (!op.with_peer() || op.remote_writes) return;
  if (op.now == stage::opening) {
    // The rest of a half-sent message must follow, from a copy if the transport allows.
    op.fin_code = errc::revoked;
    op.revoking = true;
    note_failure(op, errc::revoked, nullptr);
    if (op.in_flight == 0) static_cast<void>(continue_from_copy(engine, op));
  } else if (op.in_flight != 0) {
    op.withdrawn = op.withdrawn || (op.sending && op.now != stage::closing);
    finish_both(engine, op, errc::revoked);
  } else {
    give_up(engine, op);
  }
}

inline void announce_revocation(fault_record& faults) noexcept {
  core& engine = *faults.users.home;
  const int size = faults.users.size;
  faults.announced = true;
  for (int distance = 0; distance < size && faults.informant >= 0; distance = std::max(1, 2 * distance)) {
    tell_rank_revoked(faults, (faults.users.rank + distance) % size);
  }
  engine.faults.for_each([&](fault_record& each) {
    if (each.users.context > faults.users.context && !each.from_agreement && !each.inquires) inquire(each);
  });
  engine.peers.hasten_watches(engine.now());
}

// A peer hears of the revocation before it hears that a transfer has ended, so that it can name the cause.
inline void sweep_revoked(core& engine, fault_record& faults) {
  for (const label context : all_contexts(faults.users.context)) {
    while (auto* message =
               static_cast<held_message*>(engine.unexpected.find({with_tag(context, any_tag), any_source}))) {
      engine.unexpected.remove(*message);
      if (message->head.partner != 0) tell_revoked(faults, engine.peers.at(message->head.from));
      discard_held(engine, *message);
    }
  }
  for (slot_walk walk(engine.operations, faults.users.context); walk.more(); walk.next()) {
    operation& op = walk.now();
    if (!has_owner(op) || op.owner->faults != &faults) continue;
    op.restart = direct_start::none;
    if (op.now == stage::posted) end_posted(engine, op, errc::revoked);
    if (!op.with_peer()) continue;
    tell_revoked(faults, *op.other);
    interrupt(engine, op);
  }
  engine.extensions.for_each([&](extension& each) { each.on_revoked(faults.users); });
}

// For a communicator that has lost a member, although the engine may not have lost the peer.
inline void sweep_troubled(core& engine, fault_record& faults) {
  for (slot_walk walk(engine.operations, faults.users.context); walk.more(); walk.next()) {
    operation& op = walk.now();
    if (!has_owner(op) || op.owner->faults != &faults) continue;
    if (op.sending && faults.is_marked(op.result.source, has_left | agreed_lost)) op.restart = direct_start::none;
    if (op.now == stage::posted) end_if_barred(engine, op);
  }
}

inline void review(core& engine, fault_record& faults) {
  if (faults.users.revoked && !faults.announced) announce_revocation(faults);
  if (faults.informant >= 0 && faults.is_silent(faults.informant)) tell_all_revoked(faults);
  if (!faults.sweep_due) return;
  faults.users.revoked ? sweep_revoked(engine, faults) : sweep_troubled(engine, faults);
  faults.sweep_due = false;
}

SENNIT_DECL bool handle_faults(core& engine) {
  const std::size_t losses = engine.peers.losses();
  cut_lost_peers(engine);
  engine.faults.for_each([&](fault_record& each) { review(engine, each); });
  // Last, so that the next push() goes on if memory runs out. A peer that is lost meanwhile stays noted.
  if (engine.peers.losses() == losses) engine.work.clear_faults();
  return true;
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
