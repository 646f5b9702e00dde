// Collectives among ranks that share hosts: their results, and the bytes that cross between hosts.
#include "simulate.hpp"

#include <functional>

namespace sennit::test::collectives {
namespace {

using host_rule = std::function<int(int rank)>;

// The simulated ranks all run on one host, so the test says where they are.
void place(any_communicator& comm, const host_rule& host_of) {
  std::vector<std::uint64_t> keys;
  keys.reserve(static_cast<std::size_t>(comm.size()));
  for (int rank = 0; rank < comm.size(); ++rank) keys.push_back(static_cast<std::uint64_t>(host_of(rank)));
  detail::communicator_access::state(comm)->log().hosts = detail::collective::place_ranks(keys);
}

void check_any_order(caller comm, std::size_t count, int root) {
  const auto own = static_cast<std::uint64_t>(comm.rank()) + 1;
  const words total(count, static_cast<std::uint64_t>(comm.size() * (comm.size() + 1) / 2));
  words data(count, own);
  IN_ITS_FORM(reduce, comm, data, any_order(std::plus<>{}), root);
  EXPECT(data == (comm.rank() == root ? total : words(count, own)));
  data.assign(count, own);
  IN_ITS_FORM(allreduce, comm, data, any_order(std::plus<>{}));
  EXPECT(data == total);
}

}  // namespace

TEST_CASE("every collective agrees with a plain loop, however the ranks lie on hosts") {
  for (const host_rule& rule :
       {host_rule([](int rank) { return rank / 3; }), host_rule([](int rank) { return rank % 3; }),
        host_rule([](int rank) { return rank == 4 ? 7 : rank * rank % 5; })}) {
    simulate(8, [&](counted& comm) {
      place(comm, rule);
      for (const check& each : all_checks) each.run(in_some_form(comm), each.parted ? 300 : 2'100, 5);
      for (int root = 0; root < comm.size(); ++root) {
        check_broadcast(comm, root == 4 ? 66'001 : 2, root);
        check_any_order(in_some_form(comm), root == 4 ? 66'001 : 2, root);
      }
    });
  }
}

TEST_CASE("each host's data crosses the network once") {
  constexpr int ranks = 16;
  constexpr int hosts = 4;
  constexpr std::size_t count = 16'384;
  constexpr std::uint64_t bytes = count * sizeof(std::uint64_t);
  for (const bool in_blocks : {true, false}) {
    const host_rule rule = [&](int rank) { return in_blocks ? rank / hosts : rank % hosts; };
    const auto crossing = [&](decltype(check::run) run, std::size_t words) {
      std::uint64_t total = 0;
      simulate(ranks, [&](counted& comm) {
        place(comm, rule);
        run(comm, words, 6);
        for (int to = 0; to < ranks; ++to) total += rule(to) != rule(comm.rank()) ? comm.observer().sent_to(to) : 0;
      });
      return total / 4'096 * 4'096;  // without the stamps
    };
    CHECK(crossing(check_broadcast, count) == (hosts - 1) * bytes);
    CHECK(crossing(check_allgather, count / ranks) == (hosts - 1) * bytes);
    CHECK(crossing(check_gather, count / ranks) == bytes * (hosts - 1) / hosts);
    CHECK(crossing(check_scatter, count / ranks) == bytes * (hosts - 1) / hosts);
    CHECK(crossing(check_any_order, count) == 3 * (hosts - 1) * bytes);
    if (!in_blocks) continue;
    CHECK(crossing(check_allreduce, count) == 2 * (hosts - 1) * bytes);
    CHECK(crossing(check_reduce_scatter, count / ranks) == (hosts - 1) * bytes);
  }
}

}  // namespace sennit::test::collectives
