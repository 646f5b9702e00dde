// Checkpoint and restart. A suspended engine has no transports, and holds only what needs none: posted receives, queued
// sends, and messages and offers that nothing has matched.
//
// Ranks settle in three steps, each announced by a marker that follows all their earlier frames. The first says that a
// rank is in the call. Until all are, queued sends still leave, since a peer may be waiting for one. After the second a
// rank opens no message; once it has everyone's, nothing more can match. After the third it has nothing left to say.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/flow/control.hpp>
#include <sennit/engine/lifecycle/connect.hpp>
#include <sennit/engine/operation/arguments.hpp>
#include <sennit/engine/waiting/wait.hpp>

#include <algorithm>
#include <string_view>
#include <vector>

namespace sennit::detail {

// Collective over the job.
[[gnu::cold]] void suspend(core& engine);

// Collective. If it throws, the engine is still suspended.
[[gnu::cold]] void resume(core& engine, job& ranks);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

// The markers count down. 0 is none.
inline constexpr std::uint8_t entered_marker = last_marker + 2;
inline constexpr std::uint8_t gated_marker = last_marker + 1;

inline void exchange_markers(core& engine, std::uint8_t step) {
  engine.life.note_marker(step);
  for (const auto& each : engine.peers) {
    if (each->route() != no_route) send_control(engine, *each, frame_header::make(marker_kind, step, 0));
  }
  std::size_t heard = 0;
  wait_for_test(engine, [&] {
    const auto settled = [&](const peer& each) {
      return each.route() == no_route || each.cut() || (each.marker() != 0 && each.marker() <= step);
    };
    while (heard < engine.peers.size() && settled(*engine.peers.begin()[heard])) ++heard;
    return heard == engine.peers.size();
  });
}

inline void check_suspendable(const core& engine) {
  if (engine.life.suspended()) refuse_suspended().raise("suspend");
  const auto need = [](bool holds, const char* words) {
    if (!holds) fail(errc::invalid_state, {"suspend: ", words});
  };
  need(engine.extensions.find(extension_kind::membership) == nullptr, "a membership is open. Destroy it first.");
  need(engine.extensions.find(extension_kind::agreement) == nullptr, "an iagree is pending. Wait for it first.");
  need(!engine.life.has_claims(), "a claimed message is unreceived. Receive it first.");
  need(!engine.life.has_memory_users(), "a window or region is open. Destroy it first.");
  need(!engine.peers.has_further_endpoints(), "a rank of this job has several contexts");
  for (const auto& each : engine.peers) {
    need(!each->added() || each->lost(), "an added peer could not be found again. Remove it first.");
  }
}

// It comes before this rank stops granting credit. A peer that is suspending waits for nothing, and grants none.
inline void send_what_must_precede(core& engine) {
  const auto must_precede = [&](const operation& op) {
    bool found = false;
    if (op.with_peer() && op.sending && !op.announced && op.other->marker() == 0) {
      engine.extensions.for_each([&](const extension& each) { found = found || each.precedes_suspension(op); });
    }
    return found;
  };
  std::size_t slot = 0;
  wait_for_test(engine, [&] { return engine.operations.none_of(slot, must_precede); });
}

SENNIT_DECL void suspend(core& engine) {
  check_suspendable(engine);
  send_what_must_precede(engine);
  check_suspendable(engine);  // handlers may have run
  engine.life.begin_suspending();
  for (const auto& each : engine.peers) {
    each->suspend();
    want_watched(engine, *each);
  }
  exchange_markers(engine, entered_marker);
  for (const auto& each : engine.peers) each->set_gated(true);
  std::size_t slot = 0;
  wait_for_test(engine, [&] {
    return engine.operations.none_of(slot, [](const operation& op) { return op.now == stage::opening; });
  });
  exchange_markers(engine, gated_marker);
  const auto unsettled = [](const operation& op) {
    const bool unmatched_offer = op.now == stage::active && op.sending && op.partner == 0;
    return op.now > stage::queued && op.now <= stage::closing && !unmatched_offer;
  };
  const auto quiet = [&] { return !engine.work.has_work() && engine.operations.none_of(slot, unsettled); };
  wait_for_test(engine, quiet);
  exchange_markers(engine, last_marker);
  wait_for_test(engine, quiet);
  wait_for_test(engine, [&] { return !engine.work.has_work() && engine.flushed(); });
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    if (engine.operations[index].exposed) engine.conceal(engine.operations[index]);
  }
  engine.close_routes();
  engine.peers.cancel_watches();
  engine.life.finish_suspending();
}

// The position on the peer's new route of the protocol that had `position` on its old one.
[[nodiscard]] inline std::uint8_t same_protocol(core& engine, peer& other, std::size_t old_route,
                                                std::size_t position) {
  const std::string_view name = engine.protocol_name(old_route, position);
  if (other.route() == old_route) return static_cast<std::uint8_t>(position);
  for (std::uint8_t each = 0; !engine.protocol_name(other.route(), each).empty(); ++each) {
    if (engine.protocol_name(other.route(), each) == name) return each;
  }
  lose(engine, other, text({"a message under way uses ", name, ", which its new route lacks"}));
  return 0;
}

SENNIT_DECL void resume(core& engine, job& ranks) {
  const int job_size = engine.peers.job_size();
  if (!engine.life.suspended()) fail(errc::invalid_state, {"resume: the communicator is not suspended"});
  if (ranks.rank() != engine.self()->rank || ranks.size() != job_size) {
    fail(errc::invalid_argument, {"resume: this was rank ", engine.self()->rank, " of ", job_size,
                                  ", and the job makes it rank ", ranks.rank(), " of ", ranks.size()});
  }
  std::vector<connection> old_paths;
  old_paths.reserve(static_cast<std::size_t>(job_size));
  for (int rank = 0; rank < job_size; ++rank) old_paths.push_back(engine.peers.at(rank).path());
  const auto old_path = [&](const peer& other) { return old_paths[static_cast<std::size_t>(other.rank)]; };
  try {
    core* const only = &engine;
    connect({&only, 1}, ranks);
  } catch (...) {
    engine.close_routes();
    for (int rank = 0; rank < job_size; ++rank) engine.peers.at(rank).connect(old_path(engine.peers.at(rank)), 0);
    throw;
  }
  engine.life.resume();
  for (const auto& each : engine.peers) {
    each->resume();
    if (each->route() == no_route || each->lost()) continue;
    want_watched(engine, *each);
    engine.work.activate(*each);
  }
  const auto carry_over = [&](peer& other, std::uint8_t& position) {
    if (other.route() == no_route || other.lost()) return;
    position = same_protocol(engine, other, old_path(other).route, position);
  };
  engine.unexpected.for_each([&](unexpected_node& node) {
    envelope& head = static_cast<held_message&>(node).head;
    if (!head.plain) carry_over(engine.peers.at(head.from), head.protocol);
  });
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    operation& op = engine.operations[index];
    if (op.now == stage::active) carry_over(*op.other, op.protocol);
  }
  engine.push();
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
