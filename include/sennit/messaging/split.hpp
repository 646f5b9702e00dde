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
  // Context ids are even and not 0. These stand in their place.
  static constexpr std::uint32_t blank = 0;  // nothing came from that rank
  static constexpr std::uint32_t outside = 1;
  static constexpr std::uint32_t negative_color = 3;
  static constexpr std::uint32_t at_limit = 5;

  little<std::uint64_t> color{0};
  little<std::uint32_t> key{0};
  little<std::uint32_t> context{blank};
  little<std::uint64_t> call{0};  // the hash of its name
};

// Bruck's all-gather: entry i is that of the rank i places after this one, and the first is given. A rank that meets an
// error goes on and passes blank entries, so that every rank ends, and ends with an error.
inline void gather_wishes(const group& ranks, std::span<split_wish> all) {
  core& engine = *ranks.home;
  for (int have = 1; have < ranks.size; have += std::min(have, ranks.size - have)) {
    const auto count = static_cast<std::size_t>(std::min(have, ranks.size - have));
    const std::span<split_wish> in = all.subspan(static_cast<std::size_t>(have), count);
    request receive = irecv_bytes(engine, ranks, bytes_of(in), {(ranks.rank + have) % ranks.size, split_tag});
    send_bytes(engine, ranks, bytes_of(all.first(count)), {(ranks.rank + ranks.size - have) % ranks.size, split_tag},
               nullptr);
    if (receive.wait(std::nothrow).error != errc::ok) std::fill(in.begin(), in.end(), split_wish{});
  }
}

// A rank that cannot finish the call is cut off from the rest, which would otherwise wait for it in this call or in
// the communicator that they have made.
[[gnu::cold]] inline void leave_for_lack_of_memory(const group& ranks) noexcept {
  for (int rank = 0; rank < ranks.size; ++rank) lose_to_lack_of_memory(*ranks.home, *ranks.at(rank).endpoint);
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

// Throws unless the wish is a member's, in the same call.
[[gnu::cold]] inline void check_wish(const char* call, const group& ranks, int rank, const split_wish& wish) {
  if (wish.context == split_wish::negative_color || wish.context == split_wish::at_limit) {
    fail(errc::peer_lost,
         {call, ": rank ", rank, " has left this call, since ",
          wish.context == split_wish::at_limit ? "it can make no more communicators" : "its color is negative"});
  }
  if (wish.context == split_wish::blank || wish.context % 2 != 0) fail_split(call, ranks, rank);
}

// The members of this rank's new communicator, in order. `wishes` are as gather_wishes leaves them.
[[nodiscard]] inline std::vector<member> choose_members(const char* call, const group& old,
                                                        std::span<const split_wish> wishes) {
  const auto wish_of = [&](int rank) {
    return wishes[static_cast<std::size_t>((rank + old.size - old.rank) % old.size)];
  };
  std::vector<int> chosen;
  const split_wish* first = nullptr;
  for (const split_wish& each : wishes) {
    if (each.context == split_wish::outside) continue;
    const int rank = (old.rank + static_cast<int>(&each - wishes.data())) % old.size;
    check_wish(call, old, rank, each);
    if (first == nullptr) first = &each;
    if (each.call != first->call) {
      fail(errc::mismatch, {call, ": the ranks are in different calls of dup, split and split_by_host"});
    }
    if (each.color == wishes[0].color) chosen.push_back(rank);
  }
  const auto place_of = [&](int rank) { return std::pair(static_cast<int>(wish_of(rank).key), rank); };
  std::sort(chosen.begin(), chosen.end(), [&](int left, int right) { return place_of(left) < place_of(right); });
  std::vector<member> members;
  members.reserve(chosen.size());
  for (const int rank : chosen) members.push_back({old.at(rank).endpoint, context_label(wish_of(rank).context)});
  return members;
}

[[gnu::noinline]] SENNIT_DECL std::shared_ptr<communicator_state> split(
    const char* call, const std::shared_ptr<communicator_state>& parent, std::uint64_t color, int key,
    split_role role) {
  core& engine = *parent->users().home;
  const guard held(engine);
  if (engine.life.suspended()) refuse_suspended().raise(call);
  try {
    const group& old = parent->collectives();
    if (old.revoked) fail_split(call, old, old.rank);
    auto state = std::make_shared<communicator_state>(parent);
    std::uint32_t context = role == split_role::outsider  ? split_wish::outside
                            : role == split_role::invalid ? split_wish::negative_color
                                                          : split_wish::at_limit;
    if (role == split_role::member && !engine.contexts.exhausted()) {
      state->open_context();
      context = context_of(state->users().context);
    }
    std::vector<split_wish> wishes(static_cast<std::size_t>(old.size));
    wishes[0] = {color, static_cast<std::uint32_t>(key), context, fnv_hash(call)};
    gather_wishes(old, wishes);
    if (role == split_role::invalid) {
      fail(errc::invalid_argument, {call, ": the color ", static_cast<std::int64_t>(color),
                                    " is negative. To stay out of every communicator, give std::nullopt."});
    }
    if (context == split_wish::at_limit) fail(errc::limit_exceeded, {call, ": ", too_many_communicators});
    std::vector<member> members = choose_members(call, old, wishes);
    if (role == split_role::outsider) return nullptr;
    state->faults().inquires = state->faults().inquires || old.faults->inquires;
    state->take_members(std::move(members));
    return state;
  } catch (const std::bad_alloc&) {
    leave_for_lack_of_memory(parent->users());
    throw;
  }
}

#endif

}  // namespace sennit::detail
