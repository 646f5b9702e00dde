// The checks of transfers that use the caller's memory: gather, get, put and mapping.
// Each tells whether it applied to this transport.
#pragma once

#include <sennit/testing/contract/frames.hpp>

#include <algorithm>
#include <cstring>
#include <string>

namespace sennit::detail::contract {

struct transfer {
  post answer = post::again;
  transfer_token token{};
  buffer* memory = nullptr;
};

// Tries to send the next frame in uneven pieces. It is as long as the batch allows, up to `size`.
[[nodiscard]] inline transfer offer_gather(trial& run, int peer, std::size_t size) {
  transfer attempt{.token = run.next_token()};
  const std::size_t limit = run.wire().limits_to(peer).gather_bytes;
  int builds = 0;
  bool fit = true;
  attempt.answer = run.wire().try_gather(peer, attempt.token, [&](batch& frame) {
    ++builds;
    fit = frame.bytes() == 0 && frame.room() <= limit && frame.bounce_room() >= min_frame_bytes;
    if (!fit) return;
    buffer& source = *(attempt.memory = &run.keep(run.next_frame(peer, std::min(size, frame.room()))));
    std::byte* stamp = frame.bounce(stamp_bytes);
    for (std::size_t turn = 1; frame.bytes() < source.size(); ++turn) {
      const mutable_bytes rest = mutable_bytes(source).subspan(frame.bytes());
      const bool last = turn == 6 || frame.free_entries() <= 2;
      mutable_bytes piece = last ? rest : rest.first(std::min(rest.size(), turn % 2 == 0 ? 5 : rest.size() / 3 + 1));
      if (frame.free_entries() != 0 && (last || turn % 2 == 1) && frame.may_pass(piece)) {
        frame.pass(piece);
        continue;
      }
      piece = piece.first(std::min(piece.size(), frame.bounce_room()));
      if (piece.empty()) break;
      std::memcpy(frame.bounce(piece.size()), piece.data(), piece.size());
    }
    std::memcpy(stamp, source.data(), stamp_bytes);
    store_little(stamp + sizeof(std::uint32_t), static_cast<std::uint32_t>(frame.bytes()));
  });
  const bool accepted = attempt.answer == post::done || attempt.answer == post::pending;
  trial::require(fit, {"try_gather lends an empty batch, with room for a header and at most gather_bytes in all"});
  trial::require(builds == (accepted ? 1 : 0), {"try_gather calls build once if it accepts, and otherwise not at all"});
  if (accepted) run.count_sent(peer);
  if (attempt.answer == post::pending) run.sink().expect(attempt.token, peer);
  if (attempt.answer == post::done) std::fill(attempt.memory->begin(), attempt.memory->end(), guard_byte);
  return attempt;
}

// Tells whether it succeeded.
inline bool finish(trial& run, const transfer& started) {
  if (started.answer != post::pending) return started.answer == post::done;
  run.until("on_done comes for a pending transfer", [&] { return run.sink().outcome(started.token).has_value(); });
  return *run.sink().outcome(started.token);
}

// Each source is spoiled as soon as the transport lets go of it.
inline bool check_gather(trial& run) {
  if (!run.kind().gathering) return false;
  run.settle();
  const int peer = run.partner();
  const std::size_t most = run.paired() ? run.wire().limits_to(peer).gather_bytes : 0;
  if (!run.any(most != 0)) return false;
  for (const std::size_t size : most == 0 ? std::vector<std::size_t>{} : boundary_sizes(stamp_bytes, most)) {
    std::array<transfer, 2> started;
    for (transfer& each : started) {
      run.until("room comes after `again` while the peer polls",
                [&] { return (each = offer_gather(run, peer, size)).answer != post::again; });
      run.send(peer, 2 * stamp_bytes);
    }
    for (const transfer& each : started) {
      trial::require(finish(run, each), {"a gather of ", size, " bytes to a live peer succeeds"});
      std::fill(each.memory->begin(), each.memory->end(), guard_byte);
    }
  }
  if (run.paired()) run.balance(peer);
  return true;
}

[[nodiscard]] inline region expose(trial& run, mutable_bytes memory, access_rights rights) {
  region own{};
  trial::require(run.wire().expose(run.partner(), memory, rights, own), {"expose() works while rma_bytes is not 0"});
  return own;
}

// Tells the partner one fact, and returns its own.
inline bool trade(trial& run, bool mine) {
  run.tell(run.partner(), mine ? "y" : "n");
  return run.hear(run.partner()) == "y";
}

inline void tell_key(trial& run, const region& own) {
  run.tell(run.partner(), {reinterpret_cast<const char*>(&own.key), sizeof own.key});
}

[[nodiscard]] inline remote_key hear_key(trial& run) {
  remote_key key{};
  run.hear(run.partner()).copy(reinterpret_cast<char*>(&key), sizeof key);
  return key;
}

// Tells whether the get or put succeeded.
inline bool move_bytes(trial& run, bool put, mutable_bytes near, region& own, const remote_key& far, std::size_t at) {
  transfer started{.token = run.next_token()};
  run.until("room comes after `again` while the peer polls", [&] {
    started.answer = run.wire().move(put, run.partner(), near, own, far, at, started.token);
    return started.answer != post::again;
  });
  if (started.answer == post::pending) run.sink().expect(started.token, run.partner());
  return finish(run, started);
}

// The most that this rank and its partner can both move, or 0.
[[nodiscard]] inline std::size_t common_rma_bytes(trial& run) {
  run.settle();
  std::size_t most = 0;
  if (run.paired()) {
    most = run.wire().limits_to(run.partner()).rma_bytes;
    run.tell(run.partner(), std::to_string(most));
    most = std::min<std::size_t>({most, std::stoul(run.hear(run.partner())), mib + 1});
  }
  run.settle();
  return most;
}

// Both sides at once, at odd offsets into both regions.
inline void move_both_ways(trial& run, bool put, std::size_t size, std::uint32_t round) {
  constexpr std::size_t near_at = 3;
  constexpr std::size_t far_at = 21;
  const int peer = run.partner();
  const char* verb = put ? "put" : "get";
  const std::size_t total = size + 2 * far_at;
  const bool from_heap = round % 3 == 0;
  const mutable_bytes memory = from_heap ? run.heap().allocate(2 * total) : run.keep(buffer(2 * total));
  const mutable_bytes source = memory.first(total);
  const mutable_bytes target = memory.subspan(total, total);
  std::memcpy(source.data(), numbered_frame(run.rank(), round, total).data(), total);
  std::fill(target.begin(), target.end(), guard_byte);

  region open{};
  const access_rights rights = round % 2 == 0 ? access_rights::read_write
                               : put          ? access_rights::write
                                              : access_rights::read;
  const bool exposed = run.wire().expose(peer, put ? target : source, rights, open);
  region own = expose(run, put ? source : target, access_rights::local);
  const bool offered = trade(run, exposed);
  tell_key(run, open);
  const remote_key far = hear_key(run);
  const bool moved = offered && move_bytes(run, put, (put ? source : target).subspan(near_at, size), own, far, far_at);
  // A host may forbid one process to reach another's private memory.
  trial::require(moved || (run.kind().mapping && !from_heap), {"a ", verb, " of ", size, " exposed bytes works"});

  const bool peer_moved = trade(run, moved);
  buffer expected(total, guard_byte);
  const buffer theirs = numbered_frame(run.rank() ^ 1, round, total);
  std::memcpy(&expected[put ? far_at : near_at], &theirs[put ? near_at : far_at], size);
  trial::require(!(put ? peer_moved : moved) || same_bytes(target, expected),
                 {"a ", verb, " that is done has moved exactly its bytes, but one of ", size, " bytes had not"});
  if (exposed) run.wire().conceal(peer, open, false);
  run.wire().conceal(peer, own, false);
}

inline bool check_rma(trial& run, bool put) {
  if (!run.kind().rma) return false;
  const std::size_t most = common_rma_bytes(run);
  if (!run.any(most != 0)) return false;
  if (most == 0) return true;
  std::uint32_t round = 0;
  for (const std::size_t size : boundary_sizes(1, most)) move_both_ways(run, put, size, ++round);
  return true;
}

inline bool check_get(trial& run) { return check_rma(run, false); }
inline bool check_put(trial& run) { return check_rma(run, true); }

// A stale key may cost the connection, so nothing is asked of it afterwards.
inline bool check_early_conceal(trial& run) {
  if (!run.kind().rma) return false;
  const std::size_t size = std::min(common_rma_bytes(run), 64 * kib);
  if (!run.any(size != 0)) return false;
  if (size == 0) return true;
  const int peer = run.partner();
  const buffer original = numbered_frame(0, 0, size);
  buffer& memory = run.keep(original);
  region own = expose(run, memory, run.leads() ? access_rights::read : access_rights::local);
  run.watch(peer);
  if (run.leads()) {
    tell_key(run, own);
    run.hear(peer);
    run.wire().conceal(peer, own, true);
    std::fill(memory.begin(), memory.end(), guard_byte);
    run.tell(peer);
    run.until("a peer that is destroyed is reported", [&] { return run.sink().of(peer).lost; });
    return true;
  }
  const remote_key far = hear_key(run);
  run.tell(peer);
  run.hear(peer);
  trial::require(!move_bytes(run, false, memory, own, far, 0) || same_bytes(memory, original),
                 {"a get from a region that was concealed early is not a success, but one returned the new bytes"});
  run.abort(peer);
  run.wire().conceal(peer, own, false);
  return true;
}

inline bool check_mapping(trial& run) {
  if (!run.kind().mapping) return false;
  run.settle();
  constexpr std::size_t size = 10'000;
  const int peer = run.partner();
  std::byte* mapped = nullptr;
  if (run.paired()) {
    const mutable_bytes memory = run.heap().allocate(2 * size).subspan(100, size);
    std::memcpy(memory.data(), numbered_frame(run.rank(), 0, size).data(), size);
    region own{};
    const bool exposed = run.wire().expose(peer, memory, access_rights::read_write, own);
    const bool offered = trade(run, exposed);
    tell_key(run, own);
    const remote_key far = hear_key(run);
    if (offered) mapped = run.wire().map(peer, far, size);
    if (mapped != nullptr) {
      trial::require(same_bytes({mapped, size}, numbered_frame(run.rank() ^ 1, 0, size)),
                     {"map() shows the peer's exposed bytes"});
      std::memcpy(mapped, numbered_frame(run.rank(), 1, size).data(), size);
    }
    trial::require(!trade(run, mapped != nullptr) || same_bytes(memory, numbered_frame(run.rank() ^ 1, 1, size)),
                   {"what is written through map() reaches the peer's memory"});
    if (exposed) run.wire().conceal(peer, own, false);
  }
  run.settle();
  return run.any(mapped != nullptr);
}

}  // namespace sennit::detail::contract
