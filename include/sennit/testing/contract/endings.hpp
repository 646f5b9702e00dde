// The checks of how a peer ends: an orderly close, a sudden one, abort() and watch().
// Each tells whether it applied to this transport.
#pragma once

#include <sennit/testing/contract/transfers.hpp>

#include <algorithm>
#include <chrono>

namespace sennit::detail::contract {

// The tally objects to a second report, or to anything after the first.
inline void await_loss(trial& run, int peer, const std::string& rule) {
  run.watch(peer);
  run.until(rule, [&] { return run.sink().of(peer).lost; }, waiting::sleeping);
  run.linger(std::chrono::milliseconds(5));
  require_rest(run);
}

// Sends until there is no room, with gathers where they exist, so that some are pending.
inline void load_up(trial& run, int peer) {
  const std::size_t size = run.kind().gathering ? std::min(run.wire().limits_to(peer).gather_bytes, mib) : 0;
  for (int count = 0; size != 0 && count < 16; ++count) {
    if (offer_gather(run, peer, size).answer == post::again) break;
  }
  fill_up(run, peer);
}

// The closing rank leaves frames unread, which makes a careless socket discard what it had yet to send.
inline bool check_orderly_close(trial& run) {
  constexpr std::size_t count = 300;
  run.settle();
  const int peer = run.partner();
  if (run.leads()) {
    for (std::size_t sent = 0; sent < count; ++sent) run.send(peer, bulk_bytes(run, peer));
    run.close();
  } else if (run.follows()) {
    const tally::account& from = run.sink().of(peer);
    run.watch(peer);
    run.until("every accepted frame arrives", [&] {
      if (!from.lost) (void)run.offer(peer, min_frame_bytes);
      return from.lost || from.frames.size() == count;
    });
    trial::require(from.frames.size() == count, {"once flushed(), every accepted frame outlives the transport, but ",
                                                 from.frames.size(), " of ", count, " came before: ", from.cause});
    await_loss(run, peer, "a peer that closes is reported like one that dies");
  }
  return true;
}

// The frames wait unread while their sender goes, so the loss could be seen first.
inline bool check_last_frame(trial& run) {
  run.settle();
  const int peer = run.partner();
  bool flushed = false;
  if (run.leads()) {
    for (int count = 0; count < 3 && run.offer(peer, min_frame_bytes) == post::done;) ++count;
    run.linger(std::chrono::milliseconds(100), [&] { return flushed = run.wire().flushed(); });
    flushed = flushed && run.sent(peer) == 3;
    run.destroy();
  }
  const bool certain = !run.any(run.leads() && !flushed);
  if (!run.follows()) return true;
  await_loss(run, peer, "a peer that closes is reported like one that dies");
  trial::require(!certain || run.sink().of(peer).frames.size() == 3,
                 {"on_peer_error comes after the last frame that the peer got out"});
  return true;
}

// The survivor has frames and gathers in flight, and no room.
inline bool check_sudden_end(trial& run) {
  run.settle();
  const int peer = run.partner();
  if (run.paired()) load_up(run, peer);
  run.meet();
  if (run.leads()) run.destroy();
  if (!run.follows()) return true;
  await_loss(run, peer, "a peer that is destroyed with frames in flight is reported");
  return true;
}

inline bool check_abort(trial& run) {
  run.settle();
  const int peer = run.partner();
  if (run.paired()) load_up(run, peer);
  run.meet();
  if (run.leads()) {
    run.abort(peer);
    run.linger(std::chrono::milliseconds(30));
    require_rest(run);
  } else if (run.follows()) {
    await_loss(run, peer, "a peer that aborts this rank is reported lost while it still runs");
  }
  run.meet();
  const auto remains = [&](int other) { return !run.sink().of(other).aborted; };
  for (int other = 1; other < run.size(); ++other) {
    if (remains(other)) run.tell(other);
  }
  for (int other = 1; other < run.size(); ++other) {
    if (remains(other)) run.hear(other);
  }
  return true;
}

inline bool check_watch(trial& run, bool watch_first) {
  if (!run.kind().watching) return false;
  const int peer = run.partner();
  if (watch_first) {
    if (run.follows()) run.watch(peer);
    run.linger(std::chrono::milliseconds(20));
    trial::require(!run.follows() || !run.sink().of(peer).lost, {"a live peer is not reported lost"});
    run.meet();
  }
  if (run.leads()) run.destroy();
  if (!watch_first) run.meet();
  if (run.follows()) await_loss(run, peer, "after watch(), the end of a peer that never sent a frame is reported");
  return true;
}

inline bool check_early_watch(trial& run) { return check_watch(run, true); }
inline bool check_late_watch(trial& run) { return check_watch(run, false); }

}  // namespace sennit::detail::contract
