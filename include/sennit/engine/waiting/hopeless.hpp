// Finds waits that can never end, so that they fail instead of hanging. A stalled wait asks here.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/peer/loss.hpp>

namespace sennit::detail {

inline constexpr const char* waits_for_itself = "only this rank could complete it, and this rank is waiting";

// errc::ok if the wait may still end.
struct hopeless_wait {
  errc code = errc::ok;
  const char* why = nullptr;
};

// `endless` says that the wait has no deadline, and no other way to end.
[[nodiscard, gnu::cold]] hopeless_wait judge_receive(const group& ranks, match_key key, bool endless);

// Fails a posted receive that nothing can match any more.
[[gnu::cold]] void fail_if_hopeless(operation& op, bool endless);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

// It watches one live rank at a time, so that a wait for any rank needs no connection to every rank.
[[nodiscard, gnu::cold, gnu::noinline]] inline bool nobody_left(core& engine, const group& ranks) {
  const bool only_first = engine.family() != nullptr && !engine.family()->in_use && !engine.facts.thread_safe;
  if (engine.peers.open_ended() && !only_first) return false;
  const auto lives = [&](peer& other) {
    if (&other == engine.self() || rank_is_lost(other)) return false;
    want_watched(engine, other);
    return true;
  };
  for (const member& each : ranks.members) {
    if (lives(*each.endpoint)) return false;
  }
  for (const auto& each : engine.peers) {
    if (ranks.added != nullptr && each->added() && lives(*each)) return false;
  }
  return true;
}

[[gnu::noinline]] SENNIT_DECL hopeless_wait judge_receive(const group& ranks, match_key key, bool endless) {
  core& engine = *ranks.home;
  const bool from_any = key.source == any_source;
  if (from_any && ranks.ranks() > 1) {
    if (nobody_left(engine, ranks)) return {errc::peer_lost, "every other rank is lost"};
  } else if (endless && !engine.peers.open_ended() && (from_any || key.source == engine.self()->rank)) {
    return {errc::invalid_state, waits_for_itself};
  }
  return {};
}

[[gnu::noinline]] SENNIT_DECL void fail_if_hopeless(operation& op, bool endless) {
  if (op.now != stage::posted || op.owner == nullptr) return;
  const hopeless_wait end = judge_receive(*op.owner, op.key, endless);
  if (end.code != errc::ok) end_posted(*op.home, op, end.code, end.why);
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
