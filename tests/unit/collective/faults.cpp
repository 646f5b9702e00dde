// Ranks that die or disagree. The network fails a run in which any rank waits for ever.
#include "simulate.hpp"

#include <array>
#include <chrono>
#include <functional>
#include <stdexcept>
#include <string_view>

namespace sennit::test::collectives {
namespace {

// Keeps the survivors' communicators open, so that nobody learns of a failure only through another's exit.
void stay_for_the_others(testing::network& net, int& finished, int survivors) {
  ++finished;
  for (int naps = 0; finished < survivors && !net.over(); ++naps) {
    EXPECT(naps < 600);
    net.compute(std::chrono::milliseconds(100));
  }
}

}  // namespace

TEST_CASE("every rank that depends on a dead one gets peer_lost, and names it") {
  for (const int ranks : {2, 6, 9}) {
    for (int victim = 0; victim < ranks; ++victim) {
      testing::network net;
      int finished = 0;
      simulate(net, ranks, [&](counted& comm) {
        if (comm.rank() == victim) net.kill(victim);
        const std::string name = detail::text({"rank ", victim});
        EXPECT_ERROR(errc::peer_lost, name, barrier(comm));
        EXPECT_EQ(barrier(comm, std::nothrow).error, errc::peer_lost);
        for (const std::size_t count : {std::size_t{1}, std::size_t{2'100}}) {
          EXPECT_ERROR(errc::peer_lost, name, check_allreduce(comm, count, 0));
          EXPECT_ERROR(errc::peer_lost, name, check_broadcast(comm, count, victim));
          EXPECT_ERROR(errc::peer_lost, name, check_scatter(comm, count / 50, victim));
          EXPECT_ERROR(errc::peer_lost, name, check_allgather(comm, count / 50, 0));
          EXPECT_ERROR(errc::peer_lost, name, check_alltoall(comm, count / 50, 0));
          const int root = (victim + 1) % ranks;
          const errc scanned = code_of([&] { check_scan(comm, count, 0); });
          const errc reduced = code_of([&] { check_reduce(comm, count, root); });
          const errc gathered = code_of([&] { check_gather(comm, count / 50, root); });
          EXPECT(comm.rank() < victim || scanned == errc::peer_lost);
          EXPECT(comm.rank() != root || (reduced == errc::peer_lost && gathered == errc::peer_lost));
        }
        stay_for_the_others(net, finished, ranks - 1);
      });
    }
  }
}

TEST_CASE("a death at any step of a collective leaves each rank with the right result or peer_lost") {
  for (const check& each : all_checks) {
    int failures = 0;
    for (std::uint64_t step = 1; step <= 24; ++step) {
      INFO(each.name << ", step " << step);
      const int ranks = step % 4 == 0 ? 9 : 5;
      const int victim = static_cast<int>(step * 3 % 5);
      testing::network net{{.seed = step}};
      int finished = 0;
      simulate(net, ranks, [&](counted& comm) {
        if (comm.rank() == victim) net.kill(victim, {.at_step = net.traffic(victim).steps + step});
        const errc outcome = code_of([&] {
          each.run(in_some_form(comm, step), each.parted ? 40 : step == 7 ? 66'001 : 2'100, 1);
        });
        if (comm.rank() == victim) return;
        EXPECT(outcome == errc::ok || outcome == errc::peer_lost);
        failures += outcome != errc::ok ? 1 : 0;
        stay_for_the_others(net, finished, ranks - 1);
      });
    }
    CHECK(failures > 0);
  }
}

TEST_CASE("sizes that differ are an error, even across algorithms, and later collectives are unharmed") {
  constexpr int ranks = 10;
  for (const check& each : all_checks) {
    const std::string_view name = each.name;
    if (name == "sparse_alltoall") continue;
    const std::size_t many = each.parted ? 40 : name == "allreduce" ? 2'100 : 33'000;
    for (const auto& counts : {std::array<std::size_t, 2>{2, 3}, {1, many}, {many, 0}, {many, many + 1}}) {
      const int odd_one = counts[0] == 1 ? 3 : counts[1] == 0 ? 7 : 1;
      INFO(name << " of " << counts[0] << " words, but " << counts[1] << " on rank " << odd_one);
      int failures = 0;
      simulate(ranks, [&](counted& comm) {
        const errc outcome = code_of([&] { each.run(in_some_form(comm), counts[comm.rank() == odd_one ? 1 : 0], 4); });
        EXPECT(outcome == errc::ok || outcome == errc::mismatch);
        failures += outcome != errc::ok ? 1 : 0;
        expect_nothing_left_over(comm);
      });
      CHECK(failures >= (name.starts_with("all") ? ranks : 1));
    }
  }
}

TEST_CASE("an empty part is not taken for a long one, nor the reverse") {
  constexpr std::size_t many = 32 << 10;
  for (const bool sends : {false, true}) {
    simulate(2, [&](counted& comm) {
      const std::vector<char> out(many);
      std::vector<char> in(many);
      const std::vector<std::size_t> none(2, 0);
      std::vector<std::size_t> some(2, many);
      some[static_cast<std::size_t>(comm.rank())] = 0;
      EXPECT_ERROR(errc::mismatch, "sizes",
                   alltoall(comm, parts(out, sends ? some : none), parts(in, sends ? none : some)));
      expect_nothing_left_over(comm);
    });
  }
}

TEST_CASE("reduce_scatter refuses parts of another type than its output") {
  simulate(2, [](counted& comm) {
    const std::vector<int> all(2, 1);
    const std::vector<std::size_t> ones(2, 1);
    float mine = 0;
    EXPECT_ERROR(errc::invalid_argument, "different types",
                 reduce_scatter(comm, parts(all, ones), mine, std::plus<>{}));
    expect_nothing_left_over(comm);
  });
}

TEST_CASE("a root out of range is refused, and nothing is lost") {
  simulate(3, [](counted& comm) {
    for (const check& each : all_checks) {
      if (!each.rooted) continue;
      EXPECT_ERROR(errc::invalid_argument, "the root 3 is no rank; the ranks are 0 to 2", each.run(comm, 1, 3));
      EXPECT_ERROR(errc::invalid_argument, "the root -1 is no rank", each.run(comm, 1, -1));
    }
    int value = 0;
    EXPECT_EQ(broadcast(comm, value, 3, std::nothrow).error, errc::invalid_argument);
    expect_nothing_left_over(comm);
  });
}

TEST_CASE("one rank's wrong argument is explained there, and fails the ranks that depend on it") {
  simulate(4, [](counted& comm) {
    const bool wrong = comm.rank() == 2;
    const auto words_for = [&](const char* own) { return wrong ? own : "rank 2 has a wrong argument"; };
    std::vector<char> all(4);
    std::vector<char> odd(wrong ? 5 : 4);
    const std::vector<std::size_t> ones(4, 1);
    const std::vector<std::size_t> few(wrong ? 3 : 4, 1);
    const std::vector<std::size_t> offsets{0, 1, 2, wrong ? SIZE_MAX : 3};
    char mine = 0;
    constexpr errc code = errc::invalid_argument;
    EXPECT_ERROR(code, words_for("5 bytes are not 4 equal parts"), allgather(comm, mine, odd));
    EXPECT_ERROR(code, words_for("the root's data has 5 bytes"), scatter(comm, odd, mine, 2));
    EXPECT_ERROR(code, words_for("has 3 counts"), allgather(comm, mine, parts(all, few)));
    EXPECT_ERROR(code, words_for("the part of rank 3"), allgather(comm, mine, parts(all, ones, offsets)));
    EXPECT_ERROR(code, words_for("own part has 2 bytes"), allgather(comm, std::span(odd).first(wrong ? 2 : 1), all));
    expect_nothing_left_over(comm);
  });
}

TEST_CASE("an operator's exception reaches its caller, and the other ranks do not wait for ever") {
  simulate(4, [](counted& comm) {
    const auto fussy = [&](int left, int right) {
      return comm.rank() == 1 ? throw std::range_error("") : left + right;
    };
    int value = 1;
    bool thrown = false;
    try {
      const errc outcome = allreduce(comm, value, fussy, std::nothrow).error;
      EXPECT(outcome == errc::ok ? value == 4 : outcome == errc::invalid_argument);
    } catch (const std::range_error&) {
      thrown = true;
    }
    EXPECT_EQ(thrown, comm.rank() == 1);
    expect_nothing_left_over(comm);
  });
}

TEST_CASE("ranks in different collectives are told so") {
  simulate(2, [](counted& comm) {
    int value = 0;
    if (comm.rank() == 0) EXPECT_ERROR(errc::mismatch, "barrier: rank 1 is in allreduce", barrier(comm));
    if (comm.rank() == 1) EXPECT_ERROR(errc::mismatch, "rank 0 is in barrier", allreduce(comm, value, std::plus<>{}));
    expect_nothing_left_over(comm);
  });
}

}  // namespace sennit::test::collectives
