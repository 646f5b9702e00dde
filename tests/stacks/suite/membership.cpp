// Peers that no launcher started together.
#include <sennit/membership.hpp>

#include "stack.hpp"

#include <algorithm>
#include <array>

namespace sennit::test {
namespace {

TEST_CASE("a server accepts clients as they come, hears of their end, and goes on") {
  on_every_stack({.ranks = 3, .processes = {.killed = {2}}, .one_context = true}, [](const rank_run& run) {
    suite_communicator comm = run.open_alone();
    membership peers{comm};
    const std::string address = run.ranks.all_gather(peers.address())[0];
    const std::vector<unsigned char> bulk = marked(long_bytes);
    if (run.ranks.rank() != 0) {
      const int server = peers.add("  " + address + "\n");
      EXPECT_EQ(std::pair(server, peers.add(address)), std::pair(1, 1));
      comm.send(bulk, {.to = server, .tag = run.ranks.rank()});
      int answer = 0;
      comm.recv(answer, {.from = server});
      EXPECT_EQ(answer, run.ranks.rank());
      if (run.ranks.rank() == 2) die();
      EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(answer, {.from = server}));
      EXPECT_ERROR(errc::invalid_state, "cannot be added again", peers.add(address));
      return;
    }
    std::vector<int> added;
    std::vector<int> lost;
    peers.on_added([&](int rank) { added.push_back(rank); });
    peers.on_lost([&](int rank, std::string_view /*cause*/) { lost.push_back(rank); });
    std::array<int, 3> rank_of{};
    for (int client = 0; client < 2; ++client) {
      std::vector<unsigned char> in(long_bytes);
      const status from = comm.recv(in);
      EXPECT(in == bulk);
      rank_of.at(static_cast<std::size_t>(from.tag)) = from.source;
      comm.send(from.tag, {.to = from.source});
    }
    progress_until(comm, [&] { return !lost.empty(); });
    EXPECT_EQ(added, std::vector{1, 2});
    EXPECT_EQ(lost, std::vector{rank_of[2]});
    EXPECT_EQ(comm.size(), 1);
    peers.remove(rank_of[1]);
    EXPECT_ERROR(errc::peer_lost, "removed", comm.send(0, {.to = rank_of[1]}));
  });
}

TEST_CASE("two ranks may add each other at once, while other traffic runs") {
  on_every_stack({.one_context = true}, [](const rank_run& run) {
    suite_communicator comm = run.open_alone();
    membership peers{comm};
    int own = 0;
    request waiting = comm.irecv(own, {.from = 0});
    const int other = peers.add(run.ranks.all_gather(peers.address())[run.ranks.rank() == 0 ? 1 : 0]);
    int got = -1;
    comm.sendrecv(run.ranks.rank(), {.to = other}, got, {.from = other});
    EXPECT_EQ(got, 1 - run.ranks.rank());
    comm.send(4, {.to = 0});
    EXPECT_EQ((waiting.wait(), own), 4);
  });
}

TEST_CASE("a damaged address, or a server that is full, is a clear error") {
  on_every_stack({.ranks = 3, .adjust = [](options& settings) { settings.max_added_peers = 1; }, .one_context = true},
                 [](const rank_run& run) {
                   suite_communicator comm = run.open_alone();
                   membership peers{comm};
                   const std::string address = run.ranks.all_gather(peers.address())[0];
                   EXPECT_ERROR(errc::invalid_argument, "not an address", peers.add("node-b:4000"));
                   EXPECT_ERROR(errc::invalid_argument, "not an address",
                                peers.add(address.substr(0, address.size() - 2)));
                   EXPECT_ERROR(errc::invalid_argument, "cannot remove", peers.remove(0));
                   if (run.ranks.rank() == 1) {
                     comm.send(1, {.to = peers.add(address), .mode = send_mode::synchronous});
                     run.steps.add();
                   } else if (run.ranks.rank() == 2) {
                     run.steps.wait_for(1);
                     EXPECT_ERROR(errc::peer_lost, "did not accept", comm.send(2, {.to = peers.add(address)}));
                     run.steps.add();
                   } else {
                     int value = 0;
                     comm.recv(value);
                   }
                   progress_until(comm, [&] { return run.steps.value() == 2; });
                 });
}

}  // namespace
}  // namespace sennit::test
