// Ranks that make different calls, or pass different roots. The network fails a run in which any rank waits for ever.
#include "simulate.hpp"
#include "support/seeds.hpp"

#include <functional>

namespace sennit::test::collectives {

TEST_CASE("after two ranks broadcast as their own root, no later call takes that data, and the mistake is reported") {
  for (const std::size_t count : {std::size_t{1}, std::size_t{5'000}}) {
    int reports = 0;
    simulate(2, [&](counted& comm) {
      for (const std::uint64_t value : {100U, 1U, 2U, 3U}) {
        const int root = value == 100 ? comm.rank() : 0;
        words data(count, comm.rank() == root ? value : 0);
        const errc outcome = broadcast(comm, data, root, std::nothrow).error;
        EXPECT(outcome == errc::ok ? data == words(count, value)
                                   : outcome == errc::mismatch && value != 2 && value != 3);
        reports += outcome == errc::mismatch ? 1 : 0;
      }
      barrier(comm, std::nothrow);
    });
    CHECK(reports >= 1);
  }
}

TEST_CASE("ranks that each wait for the other as root are told so") {
  simulate(2, [](counted& comm) {
    int value = 0;
    EXPECT_ERROR(errc::mismatch, "broadcast: ", broadcast(comm, value, 1 - comm.rank()));
    expect_nothing_left_over(comm);
  });
}

namespace {

void mix_every_pair(std::uint64_t round) {
  const int ranks = round == 0 ? 5 : 2 + static_cast<int>(round % 9);
  std::uint64_t seed = 1'001 * round;
  for (const check& usual : all_checks) {
    for (const check& odd : all_checks) {
      const std::string_view name = odd.name;
      const bool same = name.ends_with(usual.name) || std::string_view(usual.name).ends_with(name);
      if (same && (&usual != &odd || !odd.rooted)) continue;
      INFO(odd.name << " among " << usual.name);
      const int odd_one = static_cast<int>(++seed % static_cast<std::uint64_t>(ranks));
      int reports = 0;
      testing::network net{round % 2 == 0 ? testing::conditions{.seed = seed} : testing::conditions::harsh(seed)};
      simulate(net, ranks, [&](counted& comm) {
        const bool is_odd = comm.rank() == odd_one;
        const auto attempt = [&](const std::function<void()>& action) {
          const errc outcome = code_of(action);
          // On a harsh network the withdrawal of a message may overtake the notice that gives its cause.
          if (outcome != errc::ok && (round % 2 == 0 || outcome != errc::cancelled)) EXPECT_EQ(outcome, errc::mismatch);
          reports += outcome != errc::ok ? 1 : 0;
        };
        attempt([&] {
          (is_odd ? odd : usual)
              .run(in_some_form(comm, seed), seed % 7 == 0 ? 1'100 : 2,
                   is_odd      ? 1
                   : ranks > 3 ? 3
                               : 0);
        });
        // There a stray message's stamp may also come by rendezvous, and so be read some calls later.
        for (int left = round % 2 == 0 ? 1 : 12; left != 0; --left) attempt([&] { check_alltoall(comm, 1, 0); });
        expect_nothing_left_over(comm);
      });
      CHECK(reports >= 1);
    }
  }
}

}  // namespace

TEST_CASE("one rank in any other collective, or with another root, is reported and hangs nobody", "[mixed]") {
  const auto [first, end] = chosen_seeds(1);
  for (std::uint64_t round = first; round < end; ++round) mix_every_pair(round);
}

TEST_CASE("a rank that waits in vain for a neighbour is told so, although that one is still in the call") {
  testing::network net;
  simulate(net, 3, [&](counted& comm) {
    const std::vector<int> to = comm.rank() == 2 ? std::vector{0} : std::vector<int>();
    const std::vector<int> from = comm.rank() == 2 ? std::vector<int>() : std::vector{comm.rank() == 0 ? 2 : 0};
    const std::vector<int> out(to.size());
    std::vector<int> in(from.size());
    if (comm.rank() == 2) net.compute(std::chrono::seconds(1));
    EXPECT_EQ(neighbor_alltoall(comm, out, to, in, from, std::nothrow).error,
              comm.rank() == 1 ? errc::mismatch : errc::ok);
    expect_nothing_left_over(comm);
  });
}

TEST_CASE("neighbours whose lists do not fit are told so") {
  simulate(3, [](counted& comm) {
    const std::vector<int> none;
    const std::vector<int> first{0};
    const std::vector<int> outside{3};
    int value = 0;
    const std::span<int> own(&value, comm.rank() == 1 ? 1 : 0);
    const auto lists = [&](const std::vector<int>& from) {
      return code_of([&] { neighbor_alltoall(comm, own.first(0), none, own, comm.rank() == 1 ? from : none); });
    };
    EXPECT_EQ(lists(first), comm.rank() == 1 ? errc::mismatch : errc::ok);
    EXPECT_EQ(lists(outside), comm.rank() == 1 ? errc::invalid_argument : errc::ok);
    received_parts<std::uint64_t> heard;
    const errc outcome = sparse_alltoall(comm, own, comm.rank() == 1 ? first : none, heard, std::nothrow).error;
    if (comm.rank() == 0) EXPECT_EQ(outcome, errc::mismatch);
    expect_nothing_left_over(comm);
  });
}

}  // namespace sennit::test::collectives
