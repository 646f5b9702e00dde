// Has a peer watched, and marks it lost. Both are safe inside a sink; loss.hpp does the rest after the poll.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/wire/frame.hpp>

#include <string_view>

namespace sennit::detail {

// A peer that is awaited for long is watched, so that its end is noticed even if it never spoke.
[[gnu::cold]] void want_watched(core& engine, peer& first_endpoint);

// Needs a push() afterwards.
[[gnu::cold]] void lose(core& engine, peer& gone, std::string_view cause) noexcept;

[[gnu::cold]] void lose_to_bad_frame(core& engine, peer& from, const char* what);

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void want_watched(core& engine, peer& first_endpoint) {
  for (peer* each = &first_endpoint; each != nullptr; each = each->next_endpoint()) {
    if (each->watched() || each->lost() || (each->gated() && !engine.life.suspended())) continue;
    if (each->route() != no_route) engine.peers.plan_watch(*each, engine.now());
    each->mark_watched();
  }
}

[[gnu::noinline]] SENNIT_DECL void lose(core& engine, peer& gone, std::string_view cause) noexcept {
  // A peer that has finished a suspend closes its transports, and will be back. It cannot have finished before this
  // rank's last marker has left.
  const bool suspended = gone.marker() == last_marker && engine.life.marker() == last_marker && gone.control.empty();
  if (gone.lost() || suspended) return;
  gone.mark_lost(cause, engine.peers.count_loss());
  engine.work.note_loss(gone);
  engine.gate.close();
}

[[gnu::noinline]] SENNIT_DECL void lose_to_bad_frame(core& engine, peer& from, const char* what) {
  lose(engine, from, text({"it sent a malformed frame (", what, ")"}));
}

#endif

}  // namespace sennit::detail
