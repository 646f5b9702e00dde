// Bruck's all-gather: log2(size) rounds, in which a rank receives each byte once. Among several hosts it runs in each
// and then among their leaders, so a host receives each byte once too.
#pragma once

#include <sennit/collective/forms.hpp>
#include <sennit/collective/parts.hpp>
#include <sennit/collective/tree.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <array>

namespace sennit {
namespace detail::collective {

task allgather(call& current, buffer mine, const division& all);

#if SENNIT_DEFINITIONS

// A member of a team answers for the parts from its own up to the next member's.
[[nodiscard]] inline mutable_bytes parts_of_members(const run_table& all, const team& ranks, int first,
                                                    int last) noexcept {
  return ranks.entries != nullptr ? all.runs(ranks.entries[first], ranks.entries[last])
                                  : all.runs(ranks.first + first, ranks.first + last);
}

// Those of `count` members from `first` on, round the ring. The result borrows `list`.
[[nodiscard]] inline cursor parts_around(const run_table& all, const team& ranks, int first, int count,
                                         std::array<iovec, 2>& list) noexcept {
  const int before_wrap = std::min(count, ranks.size - first);
  const mutable_bytes high = parts_of_members(all, ranks, first, first + before_wrap);
  const mutable_bytes low = parts_of_members(all, ranks, 0, count - before_wrap);
  list = {iovec{high.data(), high.size()}, iovec{low.data(), low.size()}};
  return {list.data(), list.size(), high.size() + low.size()};
}

inline task gather_among(call& current, team ranks, const run_table& all) {
  std::array<iovec, 2> out_list{};
  std::array<iovec, 2> in_list{};
  for (int have = 1, count = 0; have < ranks.size; have += count) {
    count = std::min(have, ranks.size - have);
    current.send(parts_around(all, ranks, ranks.place, count, out_list), ranks.neighbour(-have));
    current.receive(parts_around(all, ranks, ranks.around(have), count, in_list), ranks.neighbour(have));
    co_await current.round();
  }
}

// The parts must follow one another, host by host. It works in the caller's data if they do, and otherwise in a copy.
SENNIT_DECL task allgather(call& current, buffer mine, const division& all) {
  const int size = current.size();
  protect_tables(current, all, all.data);
  const shares places(current, all);
  const placement* const hosts = hosts_of(current);
  current.sign(places.digest(size) + (hosts != nullptr ? hosts->digest : 0));
  const team order{size, nobody, 0, hosts != nullptr ? hosts->ranks.data() : nullptr};
  run_table packed(current, size);
  bool in_place = all.data.on_host();
  for (int at = 0; at < size; ++at) {
    const mutable_bytes part = places.of(order.rank_at(at)).bytes;
    in_place = in_place && (part.empty() || part.data() == all.data.bytes.data() + packed.offset(at));
    packed.set_size(at, part.size());
  }
  const scratch copy(current, in_place ? 0 : packed.offset(size));
  packed.place_in(in_place ? all.data.bytes : copy.all());
  if (hosts == nullptr) {
    copy_own(current, mine, packed.runs(current.rank(), current.rank() + 1));
    co_await gather_among(current, current.everyone(), packed);
  } else {
    const host_teams teams(*hosts, current.rank(), 0);
    const tree_node node = place_in_tree(teams.local, teams.leader);
    copy_own(current, mine, parts_of_members(packed, teams.local, teams.local.place, teams.local.place + 1));
    co_await gather_among(current, teams.local, packed);
    if (teams.leaders.place != nobody) co_await gather_among(current, teams.leaders, packed);
    co_await flow_down(current, node, packed.runs(0, teams.local.first));
    co_await flow_down(current, node, packed.runs(teams.local.first + teams.local.size, size));
  }
  for (int at = 0; at < size && !in_place; ++at)
    copy_own(current, packed.runs(at, at + 1), places.of(order.rank_at(at)));
}

#endif

template <use Reading, class Mine, class All>
[[nodiscard]] auto plan_allgather(Mine& mine, All& all) {
  if constexpr (check_part<Mine, Reading>() && check_parts<All, use::write>()) {
    return plan{kind::allgather, 0, [mine = buffer_of(mine), all = division_of(all)](call& current) {
                  return allgather(current, mine, all);
                }};
  } else {
    return no_plan();
  }
}

}  // namespace detail::collective

// Each rank's `mine` goes to its part of every rank's `all`. It may be that part already.
template <class Mine, class All, detail::collective::nothrow_tag... Nothrow>
status allgather(any_communicator& comm, Mine&& mine, All&& all, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_allgather<inner::use::read_now, Mine, All>(mine, all));
}

template <class Mine, class All, detail::collective::nothrow_tag... Nothrow>
request iallgather(any_communicator& comm, Mine&& mine, All&& all, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_allgather<inner::use::read_later, Mine, All>(mine, all));
}

template <class Mine, class All, detail::collective::nothrow_tag... Nothrow>
persistent_request allgather_init(any_communicator& comm, Mine&& mine, All&& all, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_allgather<inner::use::read_later, Mine, All>(mine, all));
}

}  // namespace sennit
