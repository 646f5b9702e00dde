// Checkpoint and restart. A suspended engine has no transports, and holds only what needs none: posted receives, queued
// sends, and messages and offers that nothing has matched.
//
// Ranks settle in three steps, each announced by a marker that follows all their earlier frames. The first says that a
// rank is in the call. Until all are, queued sends still leave, since a peer may be waiting for one. After the second a
// rank opens no message; once it has everyone's, nothing more can match. After the third it has nothing left to say.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/connect.hpp>
#include <sennit/engine/send.hpp>
#include <sennit/engine/wait.hpp>

#include <algorithm>
#include <string_view>
#include <vector>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// The markers count down. 0 is none.
inline constexpr std::uint8_t entered_marker = last_marker + 2;
inline constexpr std::uint8_t gated_marker = last_marker + 1;

template <class Test>
void wait_for_test(core& engine, Test test) {
  condition_of wanted(test);
  if (!wanted.met()) wait_until(engine, wanted);
}

template <class Test>
[[nodiscard]] bool no_operation(core& engine, Test test) {
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    if (test(engine.operations[index])) return false;
  }
  return true;
}

inline void exchange_markers(core& engine, std::uint8_t step) {
  engine.marker = step;
  for (const auto& each : engine.peers) {
    if (each->route != no_route) send_notice(engine, *each, frame_header::make(marker_kind, step, 0));
  }
  std::size_t heard = 0;
  wait_for_test(engine, [&] {
    const auto settled = [&](const peer& each) {
      return each.route == no_route || each.cut || (each.marker != 0 && each.marker <= step);
    };
    while (heard < engine.peers.size() && settled(*engine.peers[heard])) ++heard;
    return heard == engine.peers.size();
  });
}

inline void check_suspendable(const core& engine, std::size_t job_size) {
  if (engine.suspended) refuse_suspended().raise("suspend");
  const auto need = [](bool holds, const char* words) {
    if (!holds) fail(errc::invalid_state, {"suspend: ", words});
  };
  need(engine.extra == nullptr, "a membership is open. Destroy it first.");
  need(engine.claims == 0, "a claimed message is unreceived. Receive it first.");
  need(engine.memory_users == 0, "a window or region is open. Destroy it first.");
  for (std::size_t index = job_size; index < engine.peers.size(); ++index) {
    need(engine.peers[index]->added, "a rank of this job has several contexts");
    need(engine.peers[index]->lost, "an added peer could not be found again. Remove it first.");
  }
}

// Collective over the job.
[[gnu::cold]] inline void suspend(core& engine, std::size_t job_size) {
  check_suspendable(engine, job_size);
  engine.suspended = engine.careful = true;
  engine.quick_receives = 0;
  for (const auto& each : engine.peers) {
    each->quick_below = 0;
    want_watched(engine, *each);
  }
  exchange_markers(engine, entered_marker);
  for (const auto& each : engine.peers) {
    each->gated = true;
    each->starving = each->starving_told = false;
  }
  wait_for_test(engine,
                [&] { return no_operation(engine, [](const operation& op) { return op.now == stage::opening; }); });
  exchange_markers(engine, gated_marker);
  const auto unsettled = [](const operation& op) {
    const bool unmatched_offer = op.now == stage::active && op.sending && op.partner == 0;
    return op.now > stage::queued && op.now <= stage::notice && !unmatched_offer;
  };
  const auto quiet = [&] { return !engine.has_work() && no_operation(engine, unsettled); };
  wait_for_test(engine, quiet);
  exchange_markers(engine, last_marker);
  wait_for_test(engine, [&] { return quiet() && engine.flushed(); });
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    if (engine.operations[index].exposed) engine.conceal(engine.operations[index]);
  }
  engine.close_routes();
  engine.to_watch.clear();
  engine.watch_at = never;
  engine.offline = true;
}

// The position on the peer's new route of the protocol that had `position` on its old one.
[[nodiscard]] inline std::uint8_t same_protocol(core& engine, peer& other, std::size_t old_route,
                                                std::size_t position) {
  const std::string_view name = engine.protocol_name(old_route, position);
  if (other.route == old_route) return static_cast<std::uint8_t>(position);
  for (std::uint8_t each = 0; !engine.protocol_name(other.route, each).empty(); ++each) {
    if (engine.protocol_name(other.route, each) == name) return each;
  }
  lose(engine, other, text({"a message under way uses ", name, ", which its new route lacks"}));
  return 0;
}

// Collective. If it throws, the engine is still suspended.
[[gnu::cold]] inline void resume(core& engine, job& ranks, std::size_t job_size) {
  if (!engine.suspended) fail(errc::invalid_state, {"resume: the communicator is not suspended"});
  if (ranks.rank() != engine.self->rank || static_cast<std::size_t>(ranks.size()) != job_size) {
    fail(errc::invalid_argument, {"resume: this was rank ", engine.self->rank, " of ", job_size,
                                  ", and the job makes it rank ", ranks.rank(), " of ", ranks.size()});
  }
  std::vector<std::uint8_t> old_routes(engine.peers.size());
  for (const auto& each : engine.peers) old_routes[static_cast<std::size_t>(each->index)] = each->route;
  try {
    core* const only = &engine;
    connect({&only, 1}, ranks);
  } catch (...) {
    engine.close_routes();
    for (const auto& each : engine.peers) each->route = old_routes[static_cast<std::size_t>(each->index)];
    throw;
  }
  engine.suspended = engine.offline = false;
  engine.marker = 0;
  engine.careful = engine.facts.observed || engine.facts.thread_safe;
  for (const auto& each : engine.peers) {
    each->gated = false;
    each->marker = 0;
    if (each->route == no_route || each->lost) continue;
    each->needs_care = true;
    want_watched(engine, *each);
    engine.activate(*each);
  }
  const auto carry_over = [&](peer& other, std::uint8_t& position) {
    if (other.route == no_route || other.lost) return false;
    position = same_protocol(engine, other, old_routes[static_cast<std::size_t>(other.index)], position);
    return true;
  };
  engine.unexpected.for_each([&](unexpected_node& node) {
    envelope& head = static_cast<held_message&>(node).head;
    peer& from = engine.peer_at(head.from);
    // An offer's key died with its transport.
    if (!head.plain && carry_over(from, head.protocol) &&
        engine.protocol_name(from.route, head.protocol) == "rendezvous")
      head.opening = {};
  });
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    operation& op = engine.operations[index];
    if (op.now == stage::active) carry_over(*op.other, op.protocol);
  }
  engine.push();
}

}  // namespace sennit::detail
SENNIT_COLD_END
