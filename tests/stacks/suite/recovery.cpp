// A job of real processes outlives a rank. tests/stacks/recovery has the finer points, on the simulated network.
#include <sennit/collective/allreduce.hpp>
#include <sennit/membership.hpp>
#include <sennit/recovery/agree.hpp>
#include <sennit/rma/window.hpp>

#include "stack.hpp"
#include "support/subjob.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <random>

namespace sennit::test {
namespace {

// Tells whether every survivor has the sum of `mine`, in short and long allreduces by turns.
bool sum_or_revoke(suite_communicator& comm, int step, int mine, int expected) {
  std::vector<int> numbers(step % 3 == 2 ? 50'000 : 4, mine + step);
  const errc outcome = allreduce(comm, numbers, std::plus<>{}, std::nothrow).error;
  if (outcome == errc::ok) {
    EXPECT(numbers == std::vector<int>(numbers.size(), expected + step * comm.size()));
  } else {
    EXPECT(outcome == errc::peer_lost || outcome == errc::revoked);
    comm.revoke();
  }
  return agree(comm, outcome == errc::ok);
}

void outlive_kills(unsigned seeds, int ranks) {
  if (std::ranges::all_of(stacks(), &stack_under_test::fragile)) SKIP("a kill inside a call can hang these stacks");
  for (unsigned seed = 0; seed < seeds; ++seed) {
    INFO("seed " << seed);
    std::mt19937 dice(seed);
    const auto victim = static_cast<int>(dice() % static_cast<unsigned>(ranks));
    const auto delay = static_cast<long>(dice() % (seed % 2 == 0 ? 20'000 : 2000));
    const rank_options victim_dies{.killed = {victim}, .check_leaks = false};
    on_every_stack({.ranks = ranks, .processes = victim_dies, .kills_in_calls = true}, [&](const rank_run& run) {
      suite_communicator comm = run.open();
      const int self = comm.rank();
      const int all = ranks * (ranks - 1) / 2;
      // An odd seed may strike while ranks are still connecting.
      if (seed % 2 == 0) EXPECT(sum_or_revoke(comm, 0, self, all));
      run.steps.add();
      if (self == victim) progress_until(comm, [&] { return run.steps.value() == ranks; }), die_after(delay);
      int step = 0;
      while (sum_or_revoke(comm, step, self, all)) ++step;
      if (comm.lost_ranks() != std::vector{victim})
        throw std::runtime_error("the wrong ranks are lost: " + comm.dump());
      comm = comm.shrink();
      EXPECT_EQ(std::pair(comm.rank(), comm.size()), std::pair(self - (self > victim ? 1 : 0), ranks - 1));
      for (const int last = step + 3; step < last; ++step) EXPECT(sum_or_revoke(comm, step, self, all - victim));
      std::array steps{step, -step};
      allreduce(comm, steps, [](int left, int right) { return std::max(left, right); });
      EXPECT_EQ(steps[0], -steps[1]);
    });
  }
}

TEST_CASE("a job outlives a random rank that is killed at a random moment", "[recovery]") { outlive_kills(2, 3); }

TEST_CASE("200 jobs each outlive a random rank that is killed at a random moment", "[.long][outlive]") {
  outlive_kills(200, 5);
}

TEST_CASE("revoking ends long transfers and accesses under way, and other communicators go on", "[recovery]") {
  on_every_stack({.moves_payload = true}, [](suite_communicator& world) {
    const int other = 1 - world.rank();
    const std::vector<unsigned char> sent = marked(long_bytes);
    std::vector<unsigned char> in(long_bytes);
    std::vector<unsigned char> open(long_bytes);
    for (const int steps : {0, 2, 12}) {
      suite_communicator comm = world.dup();
      window memory{comm, open};
      std::array transfers{comm.irecv(in, {.from = other}), comm.isend(sent, {.to = other}),
                           memory.iput(sent, {.to = other})};
      for (int step = 0; step < steps; ++step) comm.progress();
      if (comm.rank() == 0) comm.revoke();
      EXPECT_ERROR(errc::revoked, "rank 0 revoked", comm.probe({.from = other, .tag = 1}));
      for (request& each : transfers) {
        const errc outcome = each.wait(std::nothrow).error;
        EXPECT(outcome == errc::revoked || outcome == errc::ok);
      }
      EXPECT(transfers[0].wait(std::nothrow).error != errc::ok || in == sent);
      EXPECT_EQ(comm.send(1, {.to = other}, std::nothrow).error, errc::revoked);
      EXPECT_EQ(memory.put(1, {.to = other}, std::nothrow).error, errc::revoked);
      std::fill(in.begin(), in.end(), 0);
      world.sendrecv(sent, {.to = other}, in, {.from = other});
      EXPECT(in == sent);
    }
  });
}

TEST_CASE("a window that a death unwinds fails the others' accesses with that cause", "[recovery]") {
  on_every_stack({.ranks = 3, .processes = {.killed = {2}}}, [](const rank_run& run) {
    suite_communicator comm = run.open();
    auto counter = comm.allocate<std::int64_t>(1);
    const auto use_window = [&] {
      window memory{comm, counter};
      run.steps.add();
      progress_until(comm, [&] { return run.steps.value() == 3; });
      if (comm.rank() == 2) die();
      if (comm.rank() == 0) comm.probe({.from = 2});
      for (;;) memory.fetch_add(1, {.to = 0});
    };
    EXPECT_ERROR(errc::peer_lost, comm.rank() == 0 ? "rank 2" : "given the window up", use_window());
    EXPECT(!agree(comm, true));
  });
}

TEST_CASE("spares take the places of killed ranks, and errors tell a death from a close", "[recovery]") {
  static constexpr int workers = 3;
  on_every_stack({.ranks = workers + 2, .processes = {.killed = {0, 2}}, .one_context = true}, [](const rank_run& run) {
    const int self = run.ranks.rank();
    job own = workers_or_alone(run.ranks, workers);
    suite_communicator comm = run.stack.open(own, run.settings);
    if (self >= workers) {
      spare standby{comm};
      static_cast<void>(run.ranks.all_gather(standby.address()));
      comm = standby.wait();
    } else {
      std::vector<std::string> spares = run.ranks.all_gather("");
      spares.erase(spares.begin(), spares.begin() + workers);
      // A first message may still be with its sender, and would die with it.
      if (self != 1) comm.send(self, {.to = 1, .mode = send_mode::synchronous}), die();
      int word = 0;
      for (const int other : {0, 2}) {
        comm.recv(word, {.from = other});
        EXPECT_ERROR(errc::peer_lost, "died or was cut off", comm.recv(word, {.from = other}));
      }
      comm.revoke();
      comm = replace_lost(comm, spares);
      EXPECT(spares.empty());
    }
    EXPECT_EQ(std::pair(comm.rank(), comm.size()), std::pair(self == 1 ? 1 : 2 * (self - workers), workers));
    for (int step = 1; step < 3; ++step) EXPECT(sum_or_revoke(comm, step, self, 1 + 3 + 4));
    int word = 0;
    if (self != 1) return;
    // A goodbye may be late on a busy host, but must not be taken for that of a rank which never spoke.
    EXPECT_ERROR(errc::peer_lost, "its communicator", comm.recv(word, {.from = 0}));
    EXPECT(!mentions(detail::communicator_access::ranks(comm).at(0).endpoint->cause(), "or died"));
  });
}

}  // namespace
}  // namespace sennit::test
