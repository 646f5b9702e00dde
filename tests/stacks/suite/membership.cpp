// Peers that no launcher started together.
#include <sennit/membership.hpp>

#include "clients.hpp"
#include "support/descriptors.hpp"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdio>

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

TEST_CASE("departed clients do not count as added peers, and the newest messages that they left can be received") {
  constexpr int clients = 8;
  constexpr std::size_t bytes = 1000;
  constexpr int kept = 6;
  const auto small = [](options& settings) {
    settings.max_added_peers = 1;
    settings.unexpected_bytes = (kept - 1) * (bytes + detail::message_charge);  // and the last client's own
  };
  on_every_stack({.adjust = small, .one_context = true}, [&](const rank_run& run) {
    const auto leave_message = [&](any_communicator& comm, int client) {
      comm.send(marked(bytes, static_cast<std::size_t>(client)), {.to = 1, .tag = client});
    };
    serve_in_turn(run, clients, leave_message, [&](any_communicator& comm) {
      progress_until(comm, [&] { return run.steps.value() == clients; });
      EXPECT(comm.dump().find("2 unreceived messages of departed peers were dropped") != std::string::npos);
      std::vector<unsigned char> in(bytes);
      EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(in, {.from = 1}));
      for (int client = clients - kept; client < clients; ++client) {
        const status got = client % 2 == 0 ? comm.recv(in) : comm.irecv(in, {.from = client + 1}).wait();
        EXPECT(got.source == client + 1 && got.tag == client && in == marked(bytes, static_cast<std::size_t>(client)));
      }
    });
  });
}

// Each client reads a region, is answered, and leaves a message behind. SENNIT_TEST_CLIENTS sets their number.
TEST_CASE("a server's heap and descriptors stay flat while clients come and go", "[.long]") {
  const std::string_view typed = detail::setting("SENNIT_TEST_CLIENTS");
  const int clients = typed.empty() ? 4000 : std::stoi(std::string(typed));
  const auto small = [](options& settings) { settings.unexpected_bytes = 128 << 10, settings.max_added_peers = 128; };
  const scenario how{
      .adjust = small, .processes = {.deadline = std::chrono::hours(8)}, .one_context = true, .many_peers = true};
  on_every_stack(how, [&](const rank_run& run) {
    const auto visit = [](any_communicator& comm, int client) {
      region_key key;
      comm.send(client, {.to = 1, .tag = 9});
      comm.sendrecv(client, {.to = 1}, key, {.from = 1});
      int value = -1;
      remote_region(comm, key).get(value, {});
      comm.send(value, {.to = 1, .tag = 1, .mode = send_mode::synchronous});
    };
    serve_in_turn(run, clients, visit, [&](any_communicator& comm) {
      const auto heap_bytes = [] { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; };
      std::size_t warm_heap = 0;
      int warm_descriptors = 0;
      for (int client = 0; client < clients; ++client) {
        if (client == 1500) warm_heap = heap_bytes(), warm_descriptors = open_descriptors();
        int value = -1;
        const int rank = comm.recv(value, {.tag = 0}).source;
        const exposed_region region{comm, value, {.to = rank}};
        comm.send(region.key(), {.to = rank});
        int echoed = -1;
        comm.recv(echoed, {.from = rank, .tag = 1});
        EXPECT_EQ(echoed, client);
      }
      std::printf("%s: the heap went from %zu to %zu bytes\n", run.stack.name.c_str(), warm_heap, heap_bytes());
      EXPECT(heap_bytes() < warm_heap + (64 << 10) && open_descriptors() < warm_descriptors + 32);
    });
  });
}

}  // namespace
}  // namespace sennit::test
