// Makes a communicator out of some ranks of another. Each rank takes its own new context id before it tells anyone, so
// a message can never arrive ahead of its communicator, and no agreement is needed.
#pragma once

#include <sennit/messaging/calls.hpp>
#include <sennit/messaging/state.hpp>
#include <sennit/wire/little_endian.hpp>

#include <algorithm>
#include <climits>
#include <memory>
#include <numeric>
#include <span>
#include <vector>

namespace sennit::detail {

// Among the collectives' tags, this one is split's.
inline constexpr int split_tag = INT_MAX;

// Collective. `valid` is false where this rank's arguments are wrong.
[[nodiscard, gnu::cold]] std::shared_ptr<communicator_state> split(const char* call,
                                                                   const std::shared_ptr<communicator_state>& parent,
                                                                   std::uint64_t color, int key, bool valid);

#if SENNIT_DEFINITIONS

struct split_wish {
  little<std::uint64_t> color;
  little<std::uint32_t> key;
  little<std::uint32_t> context;  // 0 from a rank that cannot take part
};

// Bruck's all-gather: entry i is that of the rank i places after this one. A rank that meets an error goes on and
// passes blank entries, so that every rank ends, and ends with an error.
[[nodiscard]] inline std::vector<split_wish> gather_wishes(const group& ranks, const split_wish& mine) {
  core& engine = *ranks.home;
  std::vector<split_wish> all(static_cast<std::size_t>(ranks.size), split_wish{0, 0, 0});
  all[0] = mine;
  for (int have = 1; have < ranks.size; have += std::min(have, ranks.size - have)) {
    const auto count = static_cast<std::size_t>(std::min(have, ranks.size - have));
    const std::span<split_wish> in = std::span(all).subspan(static_cast<std::size_t>(have), count);
    request receive = irecv_bytes(engine, ranks, bytes_of(in), {(ranks.rank + have) % ranks.size, split_tag});
    send_bytes(engine, ranks, bytes_of(std::span(all).first(count)),
               {(ranks.rank + ranks.size - have) % ranks.size, split_tag}, nullptr);
    if (receive.wait(std::nothrow).error != errc::ok) std::fill(in.begin(), in.end(), split_wish{0, 0, 0});
  }
  return all;
}

[[gnu::noinline]] SENNIT_DECL std::shared_ptr<communicator_state> split(
    const char* call, const std::shared_ptr<communicator_state>& parent, std::uint64_t color, int key, bool valid) {
  core& engine = *parent->users().home;
  const guard held(engine);
  if (engine.life.suspended()) refuse_suspended().raise(call);
  const group& old = parent->collectives();
  auto state = std::make_shared<communicator_state>(parent->first() ? parent->first() : parent);
  const bool numbers_left = !engine.contexts.exhausted();
  if (valid && numbers_left) state->open_context();
  group made = state->users();
  const std::vector<split_wish> wishes =
      gather_wishes(old, {color, static_cast<std::uint32_t>(key), context_of(made.context)});
  if (!valid) fail(errc::invalid_argument, {call, ": the color ", static_cast<std::int64_t>(color), " is negative"});
  if (!numbers_left) fail(errc::limit_exceeded, {call, ": this rank has made 2^31 communicators"});

  const auto wish_of = [&](int rank) {
    return wishes[static_cast<std::size_t>((rank + old.size - old.rank) % old.size)];
  };
  std::vector<int> chosen;
  for (int rank = 0; rank < old.size; ++rank) {
    const peer& other = *old.at(rank).endpoint;
    if (wish_of(rank).context == 0 || wish_of(rank).context % 2 != 0) {
      fail(errc::peer_lost, {call, ": nothing came from rank ", rank, ": ",
                             other.lost() ? other.cause() : "it or another rank has failed"});
    }
    if (wish_of(rank).color == color) chosen.push_back(rank);
  }
  const auto place_of = [&](int rank) { return std::pair(static_cast<int>(wish_of(rank).key), rank); };
  std::sort(chosen.begin(), chosen.end(), [&](int left, int right) { return place_of(left) < place_of(right); });
  made.size = static_cast<int>(chosen.size());
  bool same_ranks = true;
  for (const int rank : chosen) {
    const auto position = static_cast<int>(made.members.size());
    if (rank == old.rank) made.rank = position;
    made.members.push_back({old.at(rank).endpoint, context_label(wish_of(rank).context)});
    same_ranks = same_ranks && made.members.back().endpoint->rank == position;
  }
  if (!same_ranks) {
    std::iota(chosen.begin(), chosen.end(), 0);
    std::sort(chosen.begin(), chosen.end(),
              [&](int left, int right) { return made.at(left).endpoint->rank < made.at(right).endpoint->rank; });
    made.by_job_rank = std::move(chosen);
  }
  state->take_ranks(std::move(made));
  return state;
}

#endif

}  // namespace sennit::detail
