// What is kept of added peers that have gone, so that a server's memory does not grow with the clients that it has had.
// The last few keep their slots. The messages that any of them left pass to the stand-in for departed peers.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/engine/matching/delivery.hpp>

#include <cstddef>

namespace sennit::detail {

// This many departed peers keep their slots, and with them the causes of their loss.
inline constexpr std::size_t remembered_departures = 64;

// Null if no message of the job's first communicator from `rank`, or any_source, passes the test.
template <class Test>
[[nodiscard]] held_message* oldest_held(core& engine, int rank, Test test) {
  held_message* found = nullptr;
  engine.unexpected.visit_covered({with_tag(0, any_tag), rank}, [&](unexpected_node& node) {
    if (test(static_cast<held_message&>(node))) found = &static_cast<held_message&>(node);
    return found == nullptr;
  });
  return found;
}

inline void drop_held(core& engine, held_message& message) noexcept {
  engine.unexpected.remove(message);
  free_held(engine, message);
}

// Its whole messages keep their places and their source, and no longer count against its share of the budgets.
inline void inherit_messages(core& engine, peer& gone) {
  peer& heir = engine.peers.departed();
  const auto is_whole = [](const held_message& message) { return message.head.carries && !message.head.broken; };
  engine.unexpected.visit_covered({with_tag(0, any_tag), gone.rank}, [&](unexpected_node& node) {
    auto& message = static_cast<held_message&>(node);
    if (message.head.from != gone.index || !is_whole(message)) return true;
    gone.budget.release(message.head.cost());
    heir.budget.hold(message.head.cost());
    message.head.from = heir.index;
    message.head.partner = 0;
    message.head.plain = true;
    return true;
  });
  const auto is_useless = [&](const held_message& message) { return !is_whole(message); };
  while (held_message* const message = oldest_held(engine, gone.rank, is_useless)) drop_held(engine, *message);
  gone.budget.reclaim();

  const auto is_inherited = [&](const held_message& message) { return message.head.from == heir.index; };
  while (static_cast<std::size_t>(heir.budget.held().bytes) > engine.settings.unexpected_bytes) {
    held_message* const oldest = oldest_held(engine, any_source, is_inherited);
    if (oldest == nullptr) break;  // the rest are claimed
    drop_held(engine, *oldest);
    engine.peers.count_dropped_message();
  }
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
    if (each->added() && each->cut() && !each->budget.held().empty()) inherit_messages(engine, *each);
    present += each->added() && !each->lost() ? 1U : 0U;
  }
  if (retire_departed(engine)) retire_departed(engine);
  return present;
}

}  // namespace sennit::detail
