// Spares take the places of lost ranks, whoever dies meanwhile.
#include <sennit/membership.hpp>

#include "simulate.hpp"
#include "support/seeds.hpp"
#include "support/subjob.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sennit::test {
namespace {

// The whole job's last rank that is a member. Spares are taken in order, so all up to it are used.
int last_member(const any_communicator& comm, const std::vector<std::uint64_t>& ids) {
  std::ptrdiff_t last = 0;
  for (const detail::member& each : detail::communicator_access::ranks(comm).members) {
    last = std::max(last, std::ranges::find(ids, each.endpoint->id()) - ids.begin());
  }
  return static_cast<int>(last);
}

// Workers add up their places for some steps, and replace the lost whenever a step fails.
void work_with_spares(std::uint64_t seed, int& replacements) {
  constexpr int workers = 4;
  constexpr int spare_count = 3;
  constexpr int steps = 3;
  testing::network net(testing::conditions::harsh(seed));
  testing::dice dice(seed);
  // One death is certain to come early. The others may strike a survivor or a spare while it is replaced.
  std::map<int, std::uint64_t> deaths{{dice.below(workers), dice.below<std::uint64_t>(40)}};
  for (int more = dice.below(spare_count); more != 0; --more) {
    deaths.emplace(dice.below(workers + 2), dice.below(dice.pick<std::uint64_t>({60, 400})));
  }
  int ready = 0;
  std::vector<std::uint64_t> ids(workers + spare_count);
  std::map<int, int> finishers;  // by place
  INFO("seed " << seed);
  REQUIRE_NOTHROW(net.run(workers + spare_count, [&](job& all) {
    job own = workers_or_alone(all, workers);
    any_communicator comm = open_for(seed, own);
    ids[static_cast<std::size_t>(all.rank())] = detail::communicator_access::ranks(comm).home->self()->id();
    membership peers{comm};
    std::optional<spare<any_communicator>> standby;
    if (all.rank() >= workers) standby.emplace(comm);
    // On a simulated network both ends add.
    const std::vector<std::string> addresses = all.all_gather(peers.address());
    for (int rank = 0; rank < all.rank() && standby; ++rank) peers.add(addresses[static_cast<std::size_t>(rank)]);
    std::vector<std::string> spares = all.all_gather(standby ? standby->address() : "");
    spares.erase(spares.begin(), spares.begin() + workers);
    for (++ready; ready != all.size();) net.compute(std::chrono::microseconds(10));
    if (deaths.contains(all.rank())) kill_after(net, all.rank(), deaths[all.rank()]);

    if (standby) {
      std::optional<any_communicator> joined = standby->wait_for(std::chrono::minutes(1));
      if (!joined || net.over()) return;
      comm = std::move(*joined);
      EXPECT_ERROR(errc::invalid_state, "has taken a place", standby->wait());
      spares.erase(spares.begin(), spares.begin() + (last_member(comm, ids) + 1 - workers));
    }
    const int place = comm.rank();
    for (int done = 0; done < steps && !net.over();) {
      EXPECT_EQ(std::pair(comm.rank(), comm.size()), std::pair(place, workers));
      // The sum of the places, and the steps that the furthest rank has done.
      std::array<int, 2> tally{place, done};
      const bool summed = allreduce(comm, tally[0], std::plus<>{}, std::nothrow).error == errc::ok &&
                          allreduce(
                              comm, tally[1], [](int left, int right) { return std::max(left, right); }, std::nothrow)
                                  .error == errc::ok;
      if (!summed) comm.revoke();
      if (agree(comm, summed)) {
        EXPECT_EQ(tally[0], workers * (workers - 1) / 2);
        done = tally[1] + 1;
      } else if (!net.over()) {
        comm = replace_lost(comm, spares);
        ++replacements;
      }
    }
    if (!net.over()) EXPECT(finishers.emplace(place, all.rank()).second);
  }));
  CHECK(std::ssize(finishers) >= workers - std::ssize(deaths));
}

TEST_CASE("spares bring a job back to size, whichever workers and spares die at whichever step", "[spares]") {
  const auto [first, end] = chosen_seeds(100);
  int replacements = 0;
  for (std::uint64_t seed = first; seed < end; ++seed) work_with_spares(seed, replacements);
  CHECK(std::cmp_greater(replacements, 2 * (end - first - 1)));
}

TEST_CASE("too few spares, or a list that is wrong or differs, is an error on every survivor") {
  run_seeds(2, 4, [](any_communicator& world, testing::network& net, std::uint64_t /*seed*/) {
    std::optional<any_communicator> workers = world.split(world.rank() < 3 ? std::optional(0) : std::nullopt);
    std::string address(max_address_bytes, ' ');
    if (!workers) {
      spare standby{world};
      address.replace(0, standby.address().size(), standby.address());
      broadcast(world, address, 3);
      any_communicator comm = standby.wait();
      EXPECT_EQ(comm.rank(), 1);
      return static_cast<void>(barrier(comm));
    }
    broadcast(world, address, 3);
    any_communicator& comm = *workers;
    net.compute(std::chrono::seconds(1));
    if (comm.rank() == 1) return net.compute(std::chrono::seconds(9)), net.kill(1);
    std::vector<std::string> spares;
    EXPECT_ERROR(errc::limit_exceeded, "1 ranks are lost, and there are 0 spares", replace_lost(comm, spares));
    spares = {comm.rank() == 0 ? address : "other"};
    EXPECT_ERROR(errc::invalid_argument, "gave other arguments", replace_lost(comm, spares));
    spares = {"node-b:4000"};
    EXPECT_ERROR(errc::invalid_argument, "spare 0: this is not a spare's address", replace_lost(comm, spares));
    EXPECT(!replace_lost(comm, spares, std::nothrow) && spares.size() == 1);
    spares = {address, "unused"};
    comm = replace_lost(comm, spares);
    EXPECT_EQ(spares, std::vector<std::string>{"unused"});
    barrier(comm);
  });
}

}  // namespace
}  // namespace sennit::test
