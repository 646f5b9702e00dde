// Runs one round of agreement on a communicator's notices, and makes its findings part of what this rank knows.
#pragma once

#include <sennit/messaging/state.hpp>
#include <sennit/recovery/agreement.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace sennit::detail {

// Sorted.
[[nodiscard, gnu::cold]] std::vector<int> lost_ranks(const group& ranks);

// Throws unless this rank can take part in a round now.
[[gnu::cold]] void check_can_agree(const char* call, communicator_state& state);

// Collective among the survivors. The decision has ticket `ballot::lost` for each member that any of them knew lost.
[[nodiscard, gnu::cold]] ballot agree_on(const char* call, communicator_state& state, bool flag, std::uint32_t ticket);

// Throws unless every survivor's ticket has these bits of `ticket`, as it has if they all made the same call.
[[gnu::cold]] void check_same_call(const char* call, const ballot& decision, std::uint32_t ticket, std::uint32_t bits);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

inline void take_decision(fault_record& faults, const ballot& decision) {
  for (int rank = 0; rank < faults.users.size; ++rank) {
    const bool lost = decision.tickets[static_cast<std::size_t>(rank)] == ballot::lost;
    if (!lost || rank == faults.users.rank || faults.is_lost(rank)) continue;
    faults.mark(rank, agreed_lost);
    want_watched(*faults.users.home, *faults.users.member_at(rank).endpoint);
    plan_sweep(faults);
  }
  if ((decision.bits & knows_revoked) != 0) {
    note_revoked(faults, any_source, any_source, any_source);
    faults.informant = any_source;
    // The decision has reached one endpoint of each rank.
    tell_rank_revoked(faults, faults.users.rank);
  }
  faults.users.home->push();
}

[[nodiscard]] inline ballot vote_of(const fault_record& faults, bool flag, std::uint32_t ticket) {
  ballot vote{(flag ? 0U : says_no) | (faults.users.revoked ? knows_revoked : 0U),
              std::vector<std::uint32_t>(faults.users.members.size(), ticket)};
  for (const int rank : lost_ranks(faults.users)) vote.tickets[static_cast<std::size_t>(rank)] = ballot::lost;
  return vote;
}

class agreement_round final : agreement::network {
 public:
  agreement_round(fault_record& faults, ballot vote)
      : faults_(faults), engine_(*faults.users.home), machine_(*this, faults.users.rank, std::move(vote)) {}

  // Tells whether the round has ended. If not, it can go on once it has news.
  [[nodiscard]] bool advance() {
    step();
    if (!machine_.finished()) return false;
    faults_.last_author = machine_.dismissed() ? notice::none : machine_.decision().author;
    ++faults_.round;
    return true;
  }
  [[nodiscard]] bool has_news() const noexcept { return faults_.inbox.size() != read_ || faults_.is_silent(awaited_); }

  // The rest is for a round that has ended.

  // It is worth waiting for only a while: a rank that has decided may be computing, and take no notices. Those that
  // still need them take them at once.
  [[nodiscard]] bool has_sent() { return notices_have_left() && (!machine_.told_all() || engine_.flushed()); }

  // Makes the decision part of what this rank knows.
  ballot& conclude(const char* call) {
    if (machine_.dismissed()) {
      fail(errc::peer_lost, {call, ": the other ranks took this one for lost, and have gone on without it"});
    }
    take_decision(faults_, decision());
    return decision();
  }
  [[nodiscard]] ballot& decision() noexcept { return machine_.decision(); }

 private:
  void step() {
    std::vector<received_notice>& inbox = faults_.inbox;
    for (const received_notice& each : inbox) {
      if (each.words.round != faults_.round || machine_.receive(faults_.users.rank_of(each.job_rank), each.words))
        continue;
      lose_to_bad_frame(engine_, engine_.peers.by_rank(each.job_rank), "a step of an agreement out of turn");
    }
    const auto next_round = static_cast<std::uint16_t>(faults_.round + 1);
    std::erase_if(inbox, [&](const received_notice& each) { return each.words.round != next_round; });
    read_ = inbox.size();
    awaited_ = any_source;
    machine_.advance();
    // After a fault, the usual delay before a peer is watched would be most of the time to recover.
    if (faults_.users.troubled || engine_.peers.losses() != 0) {
      if (awaited_ > faults_.users.rank) watch_members(faults_);
      engine_.peers.hasten_watches(engine_.now());
    }
    engine_.push();
    engine_.flush_if_due();
  }

  // A lost rank may take none for a while, until this one's transport has found that out too.
  [[nodiscard]] bool notices_have_left() noexcept {
    const std::vector<std::uint32_t>& tickets = machine_.decision().tickets;
    for (std::size_t rank = 0; rank < tickets.size() && engine_.work.has_work(); ++rank) {
      if (tickets[rank] != ballot::lost && !faults_.users.members[rank].endpoint->control.empty()) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_silent(int rank) override { return faults_.is_silent(rank); }
  [[nodiscard]] bool awaits(int rank) override {
    want_watched(engine_, *faults_.users.member_at(awaited_ = rank).endpoint);
    return !faults_.is_silent(rank);
  }
  void send(int rank, notice words) override {
    words.round = faults_.round;
    if (words.says == verb::turn) words.first = context_of(faults_.users.context);
    if (!faults_.is_silent(rank)) notify(faults_, rank, words);
  }

  fault_record& faults_;
  core& engine_;
  agreement machine_;
  std::size_t read_ = 0;      // the notices in the inbox that are for the next round
  int awaited_ = any_source;  // the rank without which the machine cannot go on
};

// For a rank that cannot finish a round. The others go on as if it were lost.
inline void leave(fault_record& faults) noexcept {
  for (int rank = 0; rank < faults.users.size; ++rank) notify(faults, rank, {verb::left});
  push_without_throwing(*faults.users.home);
}

SENNIT_DECL std::vector<int> lost_ranks(const group& ranks) {
  const guard held(*ranks.home);
  std::vector<int> lost;
  for (int rank = 0; rank < ranks.size; ++rank) {
    if (ranks.faults->is_lost(rank)) lost.push_back(rank);
  }
  return lost;
}

SENNIT_DECL void check_can_agree(const char* call, communicator_state& state) {
  if (state.users().home->life.suspended()) refuse_suspended().raise(call);
  if (&state.endpoint(0) != &state) fail(errc::invalid_state, {call, ": it is for context 0 only"});
  if (state.faults().agreeing) {
    fail(errc::invalid_state, {call, ": an agree or shrink on this communicator is running, or was broken off"});
  }
}

SENNIT_DECL ballot agree_on(const char* call, communicator_state& state, bool flag, std::uint32_t ticket) {
  fault_record& faults = state.faults();
  check_can_agree(call, state);
  faults.agreeing = true;
  try {
    core& engine = *faults.users.home;
    agreement_round round(faults, vote_of(faults, flag, ticket));
    condition_of news([&] { return round.has_news(); });
    while (!round.advance()) wait_until(engine, news);
    wait_for_test(engine, [&] { return round.has_sent(); }, after(engine.now(), engine.settings.cancel_timeout));
    ballot& decision = round.conclude(call);
    faults.agreeing = false;
    return std::move(decision);
  } catch (...) {
    leave(faults);
    throw;
  }
}

inline void check_not_left_out(const char* call, const ballot& decision, int rank) {
  if (decision.tickets[static_cast<std::size_t>(rank)] != ballot::lost) return;
  fail(errc::peer_lost, {call, ": another rank has lost its link to this one, which is left out"});
}

SENNIT_DECL void check_same_call(const char* call, const ballot& decision, std::uint32_t ticket, std::uint32_t bits) {
  for (std::size_t rank = 0; rank < decision.tickets.size(); ++rank) {
    if (decision.tickets[rank] == ballot::lost || ((decision.tickets[rank] ^ ticket) & bits) == 0) continue;
    fail(errc::invalid_argument, {call, ": rank ", rank, " made another call at this point, or gave other arguments"});
  }
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
