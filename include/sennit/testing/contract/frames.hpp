// The checks of frames: sizes, order, back-pressure, fairness, sleep, bundles and peeking.
// Each tells whether it applied to this transport.
#pragma once

#include <sennit/testing/contract/trial.hpp>

#include <algorithm>
#include <chrono>
#include <vector>

namespace sennit::detail::contract {

// The checks move no more than this in one frame, get or put, whatever the limits allow.
inline constexpr std::size_t largest_checked = 4 * mib;

// Rising sizes from `least` to `most`: either side of each power of two, and both ends.
[[nodiscard]] inline std::vector<std::size_t> boundary_sizes(std::size_t least, std::size_t most) {
  most = std::min(most, largest_checked);
  std::vector<std::size_t> sizes{least};
  for (std::size_t power = 2; power < most; power *= power < 256 ? 2 : 4) {
    for (const std::size_t size : {power - 1, power, power + 1}) {
      if (size > sizes.back() && size + 1 < most) sizes.push_back(size);
    }
  }
  if (most - 1 > sizes.back()) sizes.push_back(most - 1);
  if (most > sizes.back()) sizes.push_back(most);
  return sizes;
}

[[nodiscard]] inline std::size_t bulk_bytes(trial& run, int peer) {
  return std::min(run.wire().limits_to(peer).frame_bytes, 16 * kib);
}

// Sends, without polling, until the transport has no room.
inline void fill_up(trial& run, int peer) {
  constexpr std::size_t bound = 256 * mib;
  const std::size_t size = bulk_bytes(run, peer);
  post answer = post::done;
  for (std::size_t held = 0; held < bound && answer == post::done; held += size) answer = run.offer(peer, size);
  trial::require(answer != post::done, {"try_send answers `again` while the peer does not poll, but it took 256 MiB"});
  trial::require(answer == post::again, {"try_send answers `again`, not `failed`, when a live peer has no room"});
}

// Everyone sends first, so connections cross.
inline bool check_sizes(trial& run) {
  for (int peer = 1; peer < run.size(); ++peer) {
    const std::size_t most = run.wire().limits_to(peer).frame_bytes;
    trial::require(most >= min_frame_bytes, {"frame_bytes is at least min_frame_bytes, but it is ", most});
    for (const std::size_t size : boundary_sizes(1, most)) run.send(peer, size);
    (void)run.wire().report(peer);
  }
  for (int peer = 1; peer < run.size(); ++peer) run.tell(peer, std::to_string(run.sent(peer)));
  for (int peer = 1; peer < run.size(); ++peer) run.await_frames(peer, std::stoul(run.hear(peer)));
  return true;
}

inline bool check_streams(trial& run) {
  if (!run.paired()) return true;
  const std::size_t most = bulk_bytes(run, run.partner());
  for (std::size_t count = 0; count < 3000; ++count) {
    run.send(run.partner(), stamp_bytes + count * count % (count % 8 == 0 ? most - stamp_bytes + 1 : 100));
  }
  run.balance(run.partner());
  return true;
}

// Both partners fill up first, so neither's room may depend on its own frames having left.
inline bool check_back_pressure(trial& run) {
  run.settle();
  if (run.paired()) fill_up(run, run.partner());
  run.meet();
  if (!run.paired()) return true;
  for (int count = 0; count < 20; ++count) run.send(run.partner(), bulk_bytes(run, run.partner()));
  run.balance(run.partner());
  return true;
}

// Rank 1 floods rank 0 until that has heard from rank 2.
inline bool check_fairness(trial& run) {
  if (run.size() < 3) return false;
  const int hub = run.peer_of(0);
  if (run.rank() == 0) {
    run.until("frames arrive", [&] { return run.sink().of(1).frames.size() >= 100; });
    run.tell(2);
    run.until("poll() is bounded and fair while another peer floods", [&] { return run.has_note(2); });
    run.tell(1);
    run.balance(1);
  } else if (run.rank() == 1) {
    run.until("the flooded peer hears another and answers", [&] {
      for (int count = 0; count < 32 && run.offer(hub, min_frame_bytes) == post::done;) ++count;
      return run.has_note(hub);
    });
    run.hear(hub);
    run.balance(hub);
  } else if (run.rank() == 2) {
    run.hear(hub);
    run.tell(hub);
  }
  return true;
}

// A rank with nothing to do must come to rest.
inline void require_rest(trial& run) {
  const instant end = run.wire().now() + std::chrono::milliseconds(50);
  for (int wakes = 0; run.wire().now() < end; run.step()) {
    run.abort_lost();
    const duration allowed = run.wire().arm();
    if (run.last_look() || run.sleep(allowed, end, "rests")) ++wakes;
    trial::require(wakes < 100, {"an idle transport sleeps, but it woke or reported movement 100 times in 50 ms"});
  }
}

// The delays put the frame before, inside and after the partner's steps from polling to sleep.
inline bool check_wake_up(trial& run) {
  for (std::uint32_t round = 1; run.paired() && round <= 100; ++round) {
    if (run.follows()) run.await_frames(run.partner(), round, waiting::sleeping);
    if (round % 2 == 1) run.linger(std::chrono::microseconds(round % 10 == 1 ? 3000 : round));
    run.send(run.partner(), stamp_bytes + round, waiting::sleeping);
    if (run.leads()) run.await_frames(run.partner(), round, waiting::sleeping);
  }
  run.settle();
  require_rest(run);
  run.meet();
  return true;
}

inline bool check_wake_up_for_room(trial& run) {
  run.settle();
  if (run.leads()) fill_up(run, run.partner());
  run.meet();
  if (run.leads()) {
    const std::uint32_t capacity = run.sent(run.partner());
    for (std::uint32_t count = 0; count < capacity + 20; ++count) {
      run.send(run.partner(), bulk_bytes(run, run.partner()), waiting::sleeping);
    }
  }
  run.settle();
  require_rest(run);
  run.meet();
  return true;
}

// The sender stays inside meet() until the frames have arrived.
inline bool check_bundles(trial& run) {
  if (!run.kind().bundling) return false;
  for (const std::size_t burst : {std::size_t{1}, std::size_t{4}}) {
    run.settle();
    const std::size_t before = run.paired() ? run.sink().of(run.partner()).frames.size() : 0;
    if (run.leads()) {
      run.step();
      for (std::size_t count = 0; count < burst; ++count) run.send(run.partner(), 2 * stamp_bytes);
      if (burst > 1) run.wire().flush();
    } else if (run.follows()) {
      run.until(burst == 1 ? "the first frame after a poll() leaves at once" : "flush() sends the open bundle",
                [&] { return run.sink().of(run.partner()).frames.size() == before + burst; });
    }
    run.meet();
  }
  return true;
}

// Takes the frames in turn by consume() and by poll(), so the tally sees any that is lost, doubled or out of order.
inline bool check_peeking(trial& run) {
  if (!run.kind().peeking) return false;
  run.settle();
  const int peer = run.partner();
  for (std::size_t round = 1; run.paired() && round <= 60; ++round) {
    if (run.leads()) {
      run.send(peer, stamp_bytes + round);
      run.hear(peer);
      continue;
    }
    bytes_view frame;
    const instant end = run.wire().now() + std::chrono::milliseconds(2);
    while (frame.empty() && run.wire().now() < end) frame = run.wire().peek(peer);
    const buffer first(frame.begin(), frame.end());
    if (!first.empty()) {
      frame = run.wire().peek(peer);
      trial::require(same_bytes(frame, first), {"peek() leaves the frame in place"});
      if (round % 3 != 0) {
        run.sink().judge(peer, frame);
        run.wire().consume(peer, frame);
      }
    }
    run.await_frames(peer, round);
    run.tell(peer);
  }
  run.settle();
  return true;
}

}  // namespace sennit::detail::contract
