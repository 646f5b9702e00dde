// How others hear that a live rank takes no more part: in one communicator, or in the whole job.
//
// After a fault, some ranks may have a communicator from dup or split that others have dropped, or never got. Nobody
// may be left to revoke it. So once a communicator is revoked, the members of each younger one ask each other to report
// when they leave that. A member that has left is lost to that communicator alone.
#pragma once

#include <sennit/engine/recovery/notify.hpp>

namespace sennit::detail {

// All of these need a push() afterwards.

// Has the other members report when they leave, now or as soon as the ranks are known.
[[gnu::cold]] void inquire(fault_record& faults) noexcept;

// Unless a message is still queued for that communicator, which the answer would overtake.
[[gnu::cold]] void answer_inquiry(core& engine, peer& from, const notice& inquiry) noexcept;

// Meets what this rank owes the other members, and takes the record out of the engine's list.
[[gnu::cold]] void close_record(fault_record& faults) noexcept;

// Tells the peers that this rank has dealt with that its end is no death. False if there are none.
[[nodiscard, gnu::cold]] bool say_goodbye(core& engine, bool unwinding) noexcept;

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

SENNIT_DECL void inquire(fault_record& faults) noexcept {
  faults.inquires = true;
  for (int rank = 0; rank < faults.users.size; ++rank) {
    notify(faults, rank, {verb::inquiry, context_of(faults.users.context)});
  }
}

SENNIT_DECL void answer_inquiry(core& engine, peer& from, const notice& inquiry) noexcept {
  for (std::size_t index = 0; index < engine.operations.size() && engine.operations.transfers() != 0; ++index) {
    const operation& op = engine.operations[index];
    const bool unsent = op.with_peer() && op.sending && op.other == &from && !op.announced && op.now != stage::closing;
    if (unsent && communicator_of(op.key.what) == context_label(inquiry.first)) return;
  }
  notify(engine, from, context_label(inquiry.first), {verb::left});
}

SENNIT_DECL void close_record(fault_record& faults) noexcept {
  core& engine = *faults.users.home;
  if (faults.informant >= 0) tell_all_revoked(faults);
  for (const received_notice& each : faults.inquiries) {
    answer_inquiry(engine, engine.peers.by_rank(each.job_rank), each.words);
  }
  faults.unlink();
}

SENNIT_DECL bool say_goodbye(core& engine, bool unwinding) noexcept {
  bool any = false;
  for (const auto& each : engine.peers) {
    if (each->route() == no_route || each->gated() || each->said_goodbye() || !each->has_traffic()) continue;
    const int failed = each->added() ? -1 : engine.peers.first_failure();
    const notice words{verb::goodbye, static_cast<std::uint32_t>(failed), unwinding ? 1U : 0U};
    send_control(engine, *each, words.frame_for(0));
    any = any || !each->lost();
  }
  return any;
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
