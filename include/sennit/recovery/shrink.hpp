// Makes a communicator of the survivors of another. Each takes its new context id first and votes with it, so one round
// of agreement settles both who is in and where to send.
#pragma once

#include <sennit/recovery/round.hpp>

#include <memory>

namespace sennit::detail {

// Collective among the survivors. Opens the context id of `made`, and gives each survivor's as its ticket.
[[nodiscard, gnu::cold]] ballot agree_on_contexts(const char* call, communicator_state& old, communicator_state& made,
                                                  bool flag);

[[nodiscard, gnu::cold]] std::shared_ptr<communicator_state> shrink(const std::shared_ptr<communicator_state>& old);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

SENNIT_DECL ballot agree_on_contexts(const char* call, communicator_state& old, communicator_state& made, bool flag) {
  check_can_agree(call, old);
  if (old.users().home->contexts.exhausted()) fail(errc::limit_exceeded, {call, ": ", too_many_communicators});
  made.open_context();
  made.faults().from_agreement = true;
  // Context ids are even, and the tickets of other calls odd.
  ballot decision = agree_on(call, old, flag, context_of(made.users().context));
  check_same_call(call, decision, 0, 1);
  check_not_left_out(call, decision, old.users().rank);
  return decision;
}

SENNIT_DECL std::shared_ptr<communicator_state> shrink(const std::shared_ptr<communicator_state>& old) {
  const guard held(*old->users().home);
  auto made = std::make_shared<communicator_state>(old);
  const ballot decision = agree_on_contexts("shrink", *old, *made, true);
  std::vector<member> survivors;
  for (std::size_t rank = 0; rank < decision.tickets.size(); ++rank) {
    if (decision.tickets[rank] == ballot::lost) continue;
    survivors.push_back({old->users().members[rank].endpoint, context_label(decision.tickets[rank])});
  }
  made->take_members(std::move(survivors));
  return made;
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
