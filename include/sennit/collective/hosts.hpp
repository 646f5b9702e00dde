// Finds out which ranks share a host, and makes teams of them.
#pragma once

#include <sennit/collective/scratch.hpp>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

namespace sennit::detail::collective {

// `keys` has an entry for each rank, which is the same for the ranks of one host.
[[nodiscard, gnu::cold]] placement place_ranks(const std::vector<std::uint64_t>& keys);

[[gnu::cold]] void find_hosts(call& current) noexcept;

// Null if knowing the hosts gains nothing: there is one, or each has one rank.
[[nodiscard]] inline const placement* hosts_of(call& current) noexcept {
  const placement& hosts = current.log().hosts;
  if (current.size() <= 2) return nullptr;
  if (hosts.ranks.empty()) find_hosts(current);
  return hosts.starts.size() > 2 && hosts.starts.size() <= hosts.ranks.size() ? &hosts : nullptr;
}

// The teams of an algorithm in two levels. A host's leader is `root` if that is there, and otherwise its lowest rank.
struct host_teams {
  host_teams(const placement& hosts, int rank, int root) noexcept {
    const auto at = [](const std::vector<int>& list, int index) { return list[static_cast<std::size_t>(index)]; };
    const int host = at(hosts.host_of, rank);
    const int* const first = hosts.ranks.data() + at(hosts.starts, host);
    const int* const last = hosts.ranks.data() + at(hosts.starts, host + 1);
    const auto place_of = [&](int one) { return static_cast<int>(std::lower_bound(first, last, one) - first); };
    top = at(hosts.host_of, root);
    leader = host == top ? place_of(root) : 0;
    local = {static_cast<int>(last - first), place_of(rank), at(hosts.starts, host), hosts.ranks.data()};
    leaders = {static_cast<int>(hosts.starts.size()) - 1,
               local.place == leader ? host : nobody,
               0,
               hosts.ranks.data(),
               hosts.starts.data(),
               root,
               top};
  }

  team local{};
  team leaders{};
  int leader = 0;  // its place in `local`
  int top = 0;     // the root's place in `leaders`
};

#if SENNIT_DEFINITIONS

SENNIT_DECL placement place_ranks(const std::vector<std::uint64_t>& keys) {
  const auto at = [](auto& list, int index) -> auto& { return list[static_cast<std::size_t>(index)]; };
  placement made{std::vector<int>(keys.size()), {}, std::vector<int>(keys.size())};
  std::vector<std::uint64_t> known;
  for (std::size_t rank = 0; rank < keys.size(); ++rank) {
    // From the back, since a launcher mostly fills one host after another.
    const auto found = std::find(known.rbegin(), known.rend(), keys[rank]);
    made.host_of[rank] = static_cast<int>(found != known.rend() ? known.rend() - found - 1 : std::ssize(known));
    made.digest = made.digest * 16777619 + static_cast<std::uint32_t>(made.host_of[rank]);
    if (found == known.rend()) known.push_back(keys[rank]);
  }
  made.starts.resize(known.size() + 1);
  for (const int host : made.host_of) ++at(made.starts, host);
  std::partial_sum(made.starts.begin(), made.starts.end(), made.starts.begin());
  for (auto rank = static_cast<int>(keys.size()); rank-- != 0;)
    at(made.ranks, --at(made.starts, at(made.host_of, rank))) = rank;
  return made;
}

SENNIT_DECL void find_hosts(call& current) noexcept {
  try {
    std::vector<std::uint64_t> keys;
    keys.reserve(current.log().ranks->members.size());
    for (const member& each : current.log().ranks->members) keys.push_back(each.endpoint->first_host());
    current.log().hosts = place_ranks(keys);
  } catch (...) {
    current.spoil_with(std::current_exception());
  }
}

#endif

}  // namespace sennit::detail::collective
