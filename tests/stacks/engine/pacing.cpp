// Calls that complete at once still move the rank's other transfers. The simulator's clock makes this exact.
#include "simulate.hpp"

#include <array>
#include <vector>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;
using quick_call = std::function<void(any_communicator&)>;

// Rank 0 makes 300 rapid calls, and then one every 100 ms. Rank 1 serves those. Rank 2 has one long transfer with rank
// 0.
void expect_no_starvation(bool rank_0_sends, const quick_call& call, const quick_call& counterpart) {
  constexpr int rapid = 300;
  constexpr int rare = 20;
  simulate({.ranks = 3, .seeds = 1}, [&](any_communicator& comm, testing::network& net) {
    std::vector<char> data(std::size_t{64} << 10);
    const auto layout = strided(data.data(), {.count = 512, .block = 64, .stride = 128});
    if (comm.rank() == 1) {
      for (int turn = 0; turn < rapid + rare; ++turn) counterpart(comm);
    } else if (comm.rank() == 0) {
      for (int turn = 0; turn < rapid; ++turn) call(comm);
      request transfer = rank_0_sends ? comm.isend(layout, {2, 1}) : comm.irecv(layout, {2, 1});
      for (int turn = 0; turn < rare; ++turn) net.compute(100ms), call(comm);
      transfer.wait();
    } else {
      net.compute(50ms);
      const auto start = net.now();
      rank_0_sends ? comm.recv(layout, {.from = 0}) : comm.send(layout, {0, 1});
      EXPECT(net.now() - start < 400ms);
    }
    barrier(comm);
  });
}

TEST_CASE("no kind of call that completes at once starves a third rank's transfer") {
  static constexpr int value = 0;
  int got = 0;
  const quick_call sends = [](any_communicator& comm) { comm.send(value, {.to = 1 - comm.rank()}); };
  const quick_call receives = [&](any_communicator& comm) { comm.recv(got, {.from = 1 - comm.rank()}); };
  const quick_call nothing = [](any_communicator&) {};
  const std::array<std::pair<quick_call, quick_call>, 8> kinds{{
      {sends, receives},
      {receives, sends},
      {[](any_communicator& comm) { comm.isend(value, {.to = 1}).wait(); }, receives},
      {[&](any_communicator& comm) { comm.irecv(got, {.from = 1}).wait(); }, sends},
      {[&](any_communicator& comm) { comm.recv(got, {.tag = 0}); }, sends},
      {[](any_communicator& comm) {
         persistent_request once = comm.send_init(value, {.to = 1});
         once.start();
         once.wait();
       },
       receives},
      {[&](any_communicator& comm) { comm.claim({.from = 1}).recv(got); }, sends},
      {[&](any_communicator& comm) { comm.sendrecv(value, {.to = 0}, got, {.from = 0}); }, nothing},
  }};
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    INFO("kind " << kind);
    for (const bool rank_0_sends : {true, false})
      expect_no_starvation(rank_0_sends, kinds[kind].first, kinds[kind].second);
  }
}

TEST_CASE("a rank that only sends now and then still answers accesses to its window") {
  simulate({.ranks = 3, .seeds = 1}, [](any_communicator& comm, testing::network& net) {
    std::array<std::int64_t, 1> counter{};
    window win{comm, counter};
    for (int turn = 0, got = 0; turn < 320 && comm.rank() < 2; ++turn) {
      if (turn >= 300 && comm.rank() == 0) net.compute(100ms);
      comm.rank() == 0 ? comm.send(turn, {.to = 1}) : comm.recv(got, {.from = 0});
    }
    if (comm.rank() == 2) {
      net.compute(50ms);
      const auto start = net.now();
      EXPECT_EQ(win.fetch_add(1, {.to = 0}), 0);
      EXPECT(net.now() - start < 200ms);
    }
  });
}

TEST_CASE("a receive that takes its message straight from the link leaves it to an earlier receive that covers it") {
  simulate({}, [](any_communicator& comm, testing::network& net) {
    for (int number = 0; number < 40 && comm.rank() == 0; ++number) comm.send(number, {.to = 1, .tag = 1});
    for (int round = 0, early = -1, late = -1, unrelated = 0; round < 20 && comm.rank() == 1; ++round) {
      net.compute(1ms);
      const request other = round % 2 == 0 ? comm.irecv(unrelated, {.tag = 9}) : request();
      request first = comm.irecv(early, {round % 4 < 2 ? any_source : 0, round % 3 == 0 ? any_tag : 1});
      comm.recv(late, {round % 5 == 0 ? any_source : 0, 1});
      first.wait();
      EXPECT_EQ(std::pair(early, late), std::pair(2 * round, 2 * round + 1));
    }
    barrier(comm);
  });
}

}  // namespace
}  // namespace sennit::test
