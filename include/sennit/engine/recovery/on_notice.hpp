// What each notice does on arrival. Those of a running agreement only wait in the communicator's inbox, which the call
// that agrees reads. Everything else is answered from here, so it needs no more of this rank than any call's progress.
#pragma once

#include <sennit/engine/recovery/revocation.hpp>

namespace sennit::detail {

// False if the frame breaks the rules.
[[nodiscard, gnu::cold]] bool on_notice(core& engine, peer& from, frame_header header);

// The communicator has got its ranks, so the notices that came early can be read. Needs a push() afterwards.
[[gnu::cold]] void read_early_notices(fault_record& faults);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

[[nodiscard]] inline bool is_rank_or_none(std::uint32_t number, int ranks) noexcept {
  return number == notice::none || number < static_cast<std::uint32_t>(ranks);
}

// An honest member sends a few notices, and one for each rank, in each of at most two rounds.
[[nodiscard]] inline bool keep_notice(const core& engine, std::vector<received_notice>& kept, const peer& from,
                                      const notice& words) {
  const auto ranks = static_cast<std::size_t>(engine.peers.ranks());
  if (kept.size() > 4 * ranks * (ranks + 8) + 4096) return false;
  kept.push_back({from.rank, words});
  return true;
}

[[nodiscard]] inline bool on_member_notice(fault_record& faults, peer& from, const notice& words) {
  const int size = faults.users.size;
  const int rank = member_rank(faults.users, from.rank);
  if (rank == any_source) return false;
  if (words.says == verb::revoked) {
    if (!is_rank_or_none(words.first, size) || !is_rank_or_none(words.second, size)) return false;
    static_cast<void>(from.learns_revocation_of(faults.users.context));
    note_revoked(faults, static_cast<int>(words.first), static_cast<int>(words.second), rank);
    if (faults.informant == rank) want_watched(*faults.users.home, from);
  } else if (words.says == verb::left) {
    faults.mark(rank, has_left);
    plan_sweep(faults);
  } else if (words.says == verb::pong || words.says == verb::abandons) {
    faults.mark(rank, words.says == verb::pong ? knows_revocation : abandons_windows);
  } else if (const auto ahead = static_cast<std::int16_t>(words.round - faults.round); ahead == 0 || ahead == 1) {
    return keep_notice(*faults.users.home, faults.inbox, from, words);
  } else if (ahead < 0 && words.says == verb::turn) {
    notify(faults, rank, {verb::decided, ahead == -1 ? faults.last_author : notice::none, 0, words.round});
  }
  return true;
}

[[nodiscard]] inline bool on_goodbye(core& engine, peer& from, const notice& words) noexcept {
  if (!from.added() && !is_rank_or_none(words.first, engine.peers.job_size())) return false;
  from.note_goodbye(from.added() ? -1 : static_cast<int>(words.first), words.second != 0);
  return true;
}

SENNIT_DECL bool on_notice(core& engine, peer& from, frame_header header) {
  const notice words = notice::in(header);
  const label context = notice::context_in(header);
  if (words.says > verb::decided || context != communicator_of(context) || !engine.contexts.was_opened(context))
    return false;
  from.note_heard();
  if (words.says == verb::goodbye) return on_goodbye(engine, from, words);
  if (words.says == verb::ping) return notify(engine, from, context_label(words.first), {verb::pong}), true;
  fault_record* const faults = engine.faults.find(context);
  if (faults == nullptr) {
    if (words.says == verb::inquiry && !engine.life.closing()) answer_inquiry(engine, from, words);
    // The sender would otherwise wait until this rank ends, and then decide alone.
    if (words.says == verb::turn && !engine.life.closing()) {
      notify(engine, from, context_label(words.first), {verb::decided, notice::none, 0, words.round});
    }
    return true;
  }
  try {
    if (words.says == verb::inquiry) return keep_notice(engine, faults->inquiries, from, words);
    return faults->has_ranks() ? on_member_notice(*faults, from, words)
                               : keep_notice(engine, faults->inbox, from, words);
  } catch (const std::bad_alloc&) {
    lose_to_lack_of_memory(engine, from);
    return true;
  }
}

SENNIT_DECL void read_early_notices(fault_record& faults) {
  core& engine = *faults.users.home;
  if (faults.inquires) inquire(faults);
  for (const received_notice& each : std::exchange(faults.inbox, {})) {
    peer& from = engine.peers.by_rank(each.job_rank);
    if (!on_member_notice(faults, from, each.words)) lose_to_bad_frame(engine, from, "a notice that breaks the rules");
  }
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
