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

// The same when the transport reports the peer's end, for `cause`. It adds whether the peer closed or died.
[[gnu::cold]] void lose_to_its_end(core& engine, peer& gone, std::string_view cause) noexcept;

[[gnu::cold]] void lose_to_bad_frame(core& engine, peer& from, const char* what);

// For a peer that would otherwise wait for what this rank has no memory to do. This rank itself is never lost.
[[gnu::cold]] inline void lose_to_lack_of_memory(core& engine, peer& other) noexcept {
  if (&other != engine.self()) lose(engine, other, "this rank ran out of memory");
}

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
  if (!gone.added()) engine.peers.note_failure(gone.first_failure());
  engine.work.note_fault(gone);
  engine.gate.close();
}

// A peer that closes says goodbye to all that it has sent to, so only of one that has spoken is its lack telling.
[[nodiscard, gnu::cold]] inline std::string explain_end(const core& engine, const peer& gone, std::string_view cause) {
  std::string out(cause);
  if (gone.said_goodbye()) {
    out = gone.unwound() ? "it closed its communicator while an exception unwound" : "it has closed its communicator";
  } else if (gone.has_spoken()) {
    out = "it died or was cut off without closing its communicator";
    if (!cause.ends_with(closed_or_died)) append(out, {" (", cause, ")"});
  }
  const int first = engine.peers.first_failure() >= 0 ? engine.peers.first_failure() : gone.first_failure();
  if (first >= 0 && first != gone.rank && !gone.added()) append(out, {"; rank ", first, " of the job failed first"});
  return out;
}

[[gnu::noinline]] SENNIT_DECL void lose_to_its_end(core& engine, peer& gone, std::string_view cause) noexcept {
  gone.note_ended();
  try {
    lose(engine, gone, explain_end(engine, gone, cause));
  } catch (const std::bad_alloc&) {
    lose(engine, gone, cause);
  }
}

[[gnu::noinline]] SENNIT_DECL void lose_to_bad_frame(core& engine, peer& from, const char* what) {
  lose(engine, from, text({"it sent a malformed frame (", what, ")"}));
}

#endif

}  // namespace sennit::detail
