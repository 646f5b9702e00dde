// Queues notices. All of this is safe inside a sink, and needs a push() afterwards.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/flow/control.hpp>

namespace sennit::detail {

// The peer is watched from now on, so that a notice to a dead one is not waited for.
[[gnu::cold]] void notify(core& engine, peer& to, label context, notice words) noexcept;

// To one member's first endpoint.
[[gnu::cold]] void notify(const fault_record& faults, int rank, notice words) noexcept;

// Tells a member that the communicator is revoked, ahead of whatever this rank sends it next.
[[gnu::cold]] void tell_revoked(const fault_record& faults, peer& to) noexcept;

// The same for every endpoint of every member. Nobody's death can then keep the news from a live rank but this one's.
[[gnu::cold]] void tell_all_revoked(fault_record& faults) noexcept;

// Has a member marked `knows_revocation` once it has heard, and has ended its own operations.
[[gnu::cold]] void confirm_revoked(const fault_record& faults, int rank) noexcept;

// any_source if the job's rank is no member.
[[nodiscard, gnu::cold]] int member_rank(const group& ranks, int job_rank) noexcept;

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

SENNIT_DECL void notify(core& engine, peer& to, label context, notice words) noexcept {
  // After its last marker a suspending rank is silent.
  if (to.route() == no_route || engine.life.marker() == last_marker || engine.life.offline()) return;
  try {
    if (!to.watched()) want_watched(engine, to);
  } catch (const std::bad_alloc&) {
    return lose(engine, to, "this rank ran out of memory");
  }
  to.note_addressed();
  engine.faults.note_owed_notice();
  send_control(engine, to, words.frame_for(context));
}

SENNIT_DECL void notify(const fault_record& faults, int rank, notice words) noexcept {
  const member& to = faults.users.member_at(rank);
  notify(*faults.users.home, *to.endpoint, to.context, words);
}

SENNIT_DECL int member_rank(const group& ranks, int job_rank) noexcept {
  const int rank = ranks.rank_of(job_rank);
  return ranks.is_member(rank) ? rank : any_source;
}

SENNIT_DECL void tell_revoked(const fault_record& faults, peer& to) noexcept {
  const int rank = member_rank(faults.users, to.rank);
  if (rank == any_source || !to.learns_revocation_of(faults.users.context)) return;
  notify(*faults.users.home, to, faults.users.member_at(rank).context,
         {verb::revoked, static_cast<std::uint32_t>(faults.revoker), static_cast<std::uint32_t>(faults.culprit)});
}

SENNIT_DECL void confirm_revoked(const fault_record& faults, int rank) noexcept {
  tell_revoked(faults, *faults.users.member_at(rank).endpoint);
  notify(faults, rank, {verb::ping, context_of(faults.users.context)});
}

// Only a job's first communicator reaches beyond a rank's first endpoint.
inline void tell_rank_revoked(const fault_record& faults, int rank) noexcept {
  for (peer* each = faults.users.member_at(rank).endpoint; each != nullptr; each = each->next_endpoint()) {
    tell_revoked(faults, *each);
    if (faults.users.context != 0) break;
  }
}

SENNIT_DECL void tell_all_revoked(fault_record& faults) noexcept {
  faults.informant = -1;
  for (int rank = 0; rank < faults.users.size; ++rank) tell_rank_revoked(faults, rank);
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
