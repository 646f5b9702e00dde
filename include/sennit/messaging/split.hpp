// Makes a communicator out of some ranks of another. Each rank takes its own new context id before it tells anyone, so
// a message can never arrive ahead of its communicator, and no agreement is needed.
#pragma once

#include <sennit/messaging/calls.hpp>
#include <sennit/messaging/state.hpp>
#include <sennit/wire/little_endian.hpp>

#include <algorithm>
#include <climits>
#include <memory>
#include <span>
#include <vector>

namespace sennit::detail {

// Among the collectives' tags, this one is split's.
inline constexpr int split_tag = INT_MAX;

enum class split_role : std::uint8_t { member, outsider, invalid };

// Collective. Null for an outsider.
[[nodiscard, gnu::cold]] std::shared_ptr<communicator_state> split(const char* call,
                                                                   const std::shared_ptr<communicator_state>& parent,
                                                                   std::uint64_t color, int key,
                                                                   split_role role = split_role::member);

#if SENNIT_DEFINITIONS

struct split_wish {
  static constexpr std::uint32_t outside = 1;  // in place of a context id, from a rank that stays out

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

// A blank wish says only that some rank has failed, so the error names the one that is known to be lost.
[[noreturn, gnu::cold]] inline void fail_split(const char* call, const group& ranks, int silent) {
  if (ranks.revoked) throw_barred(call, ranks, {errc::revoked});
  const int lost = first_lost_rank(ranks);
  const int named = lost != any_source ? lost : silent;
  const peer& other = *ranks.at(named).endpoint;
  fail(errc::peer_lost, {call, ": nothing came from rank ", named, ": ",
                         other.lost() ? other.cause() : "it or another rank has failed"});
}

[[gnu::noinline]] SENNIT_DECL std::shared_ptr<communicator_state> split(
    const char* call, const std::shared_ptr<communicator_state>& parent, std::uint64_t color, int key,
    split_role role) {
  core& engine = *parent->users().home;
  const guard held(engine);
  if (engine.life.suspended()) refuse_suspended().raise(call);
  const group& old = parent->collectives();
  if (old.revoked) fail_split(call, old, old.rank);
  auto state = std::make_shared<communicator_state>(parent);
  const bool numbers_left = !engine.contexts.exhausted();
  if (role == split_role::member && numbers_left) state->open_context();
  const std::uint32_t context = role == split_role::outsider ? split_wish::outside : context_of(state->users().context);
  const std::vector<split_wish> wishes = gather_wishes(old, {color, static_cast<std::uint32_t>(key), context});
  if (role == split_role::invalid) {
    fail(errc::invalid_argument, {call, ": the color ", static_cast<std::int64_t>(color),
                                  " is negative. To stay out of every communicator, give std::nullopt."});
  }
  if (context == 0) fail(errc::limit_exceeded, {call, ": ", too_many_communicators});

  const auto wish_of = [&](int rank) {
    return wishes[static_cast<std::size_t>((rank + old.size - old.rank) % old.size)];
  };
  std::vector<int> chosen;
  for (int rank = 0; rank < old.size; ++rank) {
    if (wish_of(rank).context == split_wish::outside) continue;
    if (wish_of(rank).context == 0 || wish_of(rank).context % 2 != 0) fail_split(call, old, rank);
    if (wish_of(rank).color == color) chosen.push_back(rank);
  }
  if (role == split_role::outsider) return nullptr;
  const auto place_of = [&](int rank) { return std::pair(static_cast<int>(wish_of(rank).key), rank); };
  std::sort(chosen.begin(), chosen.end(), [&](int left, int right) { return place_of(left) < place_of(right); });
  std::vector<member> members;
  members.reserve(chosen.size());
  for (const int rank : chosen) members.push_back({old.at(rank).endpoint, context_label(wish_of(rank).context)});
  state->faults().inquires = state->faults().inquires || old.faults->inquires;
  state->take_members(std::move(members));
  return state;
}

#endif

}  // namespace sennit::detail
