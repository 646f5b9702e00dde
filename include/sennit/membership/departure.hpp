// What is kept of added peers that have gone, so that a server's memory does not grow with the clients that it has had.
// The last few keep their slots. The messages that any of them left pass to the stand-in for departed peers.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/flow/flow_control.hpp>
#include <sennit/engine/matching/delivery.hpp>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace sennit::detail {

// This many departed peers keep their slots, and with them the causes of their loss.
inline constexpr std::size_t remembered_departures = 64;

inline void drop_held(core& engine, held_message& message) noexcept {
  engine.unexpected.remove(message);
  free_held(engine, message);
}

// Drops the oldest messages of departed peers until the rest fit in options::unexpected_bytes. Claimed ones stay.
inline void trim_departed_messages(core& engine) {
  const peer& stand_in = engine.peers.departed();
  const auto excess = [&] {
    const auto held = static_cast<std::size_t>(stand_in.budget.held().bytes);
    return held - std::min(held, engine.settings.unexpected_bytes);
  };
  if (excess() == 0) return;
  std::vector<held_message*> oldest;
  for (const label context : all_contexts(0)) {
    std::size_t bytes = 0;
    engine.unexpected.visit_covered({with_tag(context, any_tag), any_source}, [&](unexpected_node& node) {
      auto& message = static_cast<held_message&>(node);
      if (message.head.from != stand_in.index) return true;
      oldest.push_back(&message);
      return (bytes += static_cast<std::size_t>(message.head.cost().bytes)) < excess();
    });
  }
  std::ranges::sort(oldest, {}, &held_message::arrival);
  for (auto next = oldest.begin(); next != oldest.end() && excess() != 0; ++next) {
    drop_held(engine, **next);
    engine.peers.count_dropped_message();
  }
}

// Its whole eager messages and calls keep their places and their source, and no longer count against its share of the
// budgets. Any other protocol needs the sender's route, which the stand-in lacks.
inline void hand_over_messages(core& engine, peer& gone) {
  peer& stand_in = engine.peers.departed();
  std::vector<held_message*> useless;
  for (const label context : all_contexts(0)) {
    engine.unexpected.visit_covered({with_tag(context, any_tag), gone.rank}, [&](unexpected_node& node) {
      auto& message = static_cast<held_message&>(node);
      if (message.head.from != gone.index) return true;
      if (!message.head.plain || message.head.broken) return useless.push_back(&message), true;
      gone.budget.release(message.head.cost());
      stand_in.budget.hold(message.head.cost());
      message.head.from = stand_in.index;
      message.head.partner = 0;
      return true;
    });
  }
  for (held_message* const message : useless) {
    if (message->head.carries && !message->head.broken) engine.peers.count_dropped_message();
    drop_held(engine, *message);
  }
  gone.budget.reclaim();
  wake_starved(engine);
  trim_departed_messages(engine);
}

// Frees the slot of the peer that departed first, unless there are few. Its operations then name the stand-in.
inline bool retire_departed(core& engine) {
  peer* oldest = nullptr;
  std::size_t count = 0;
  for (const auto& each : engine.peers) {
    if (!each->added() || !each->cut() || !each->budget.held().empty() || each->pinned()) continue;
    if (count++ == 0 || each->loss_number() < oldest->loss_number()) oldest = each.get();
  }
  std::size_t slot = 0;
  const auto still_uses = [&](const operation& op) {
    const bool awaits_callback = op.now == stage::done && (op.flags & notifies) != 0;
    return ((op.with_peer() || awaits_callback) && op.other == oldest) || (op.exposed && op.exposed_to == oldest);
  };
  if (count <= remembered_departures || !engine.operations.none_of(slot, still_uses)) return false;
  peer& stand_in = engine.peers.departed();
  for (slot = 0; slot < engine.operations.size(); ++slot) {
    if (engine.operations[slot].other == oldest) engine.operations[slot].other = &stand_in;
  }
  engine.peers.retire(*oldest, engine.facts.reuses_numbers);
  return true;
}

// Comes before each new peer. Gives how many added peers are still there.
inline std::size_t sweep_departed(core& engine) {
  std::size_t present = 0;
  for (const auto& each : engine.peers) {
    if (each->added() && each->cut() && !each->budget.held().empty()) hand_over_messages(engine, *each);
    present += each->added() && !each->lost() ? 1U : 0U;
  }
  if (retire_departed(engine)) retire_departed(engine);
  return present;
}

}  // namespace sennit::detail
