// What a rank is told of a loss, and what agreement does when a rank is only taken for lost, or is called wrongly.
#include "simulate.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

namespace sennit::test {
namespace {

TEST_CASE("errors tell a death from a close, and name the rank that failed first") {
  run_seeds(12, 4, [](any_communicator& comm, testing::network& net, std::uint64_t /*seed*/) {
    int word = 0;
    // Each rank hears only from the next, so rank 0 never meets rank 3.
    if (comm.rank() != 3) comm.recv(word, {.from = comm.rank() + 1});
    if (comm.rank() != 0) comm.send(word, {.to = comm.rank() - 1, .mode = send_mode::synchronous});
    if (comm.rank() == 3) return net.kill(3);
    net.compute(std::chrono::seconds(3 - comm.rank()));
    const char* const cause = comm.rank() == 2
                                  ? "is lost: it died or was cut off without closing its communicator"
                                  : "is lost: it has closed its communicator; rank 3 of the job failed first";
    const errc outcome = comm.post_probe({.from = comm.rank() + 1}).wait(std::nothrow).error;
    EXPECT_EQ(outcome, errc::peer_lost);
    EXPECT_ERROR(errc::peer_lost, cause, comm.send(word, {.to = comm.rank() + 1}));
    EXPECT_EQ(comm.lost_ranks(), std::vector{comm.rank() + 1});
  });
}

TEST_CASE("a revocation names the loss behind it, and a send fails to a rank that only others had seen die") {
  run_seeds(10, 4, [](any_communicator& comm, testing::network& net, std::uint64_t /*seed*/) {
    if (comm.rank() == 2) return net.kill(2);
    if (comm.rank() == 1) EXPECT_EQ(comm.probe({.from = 2}, std::nothrow).error, errc::peer_lost);
    EXPECT(!agree(comm, true));
    EXPECT_EQ(comm.lost_ranks(), std::vector{2});
    const errc outcome = comm.send(0, {.to = 2}, std::nothrow).error;
    EXPECT(outcome == errc::peer_lost || comm.revoked());
    EXPECT(!agree(comm, outcome == errc::peer_lost));
    if (comm.rank() == 3) comm.revoke();
    EXPECT_ERROR(errc::revoked, "revoked the communicator after it had lost rank 2", comm.probe());
    EXPECT(!agree(comm, true));
  });
}

TEST_CASE("a receive from any rank can ask to fail when any member is lost") {
  run_seeds(6, 4, [](any_communicator& world, testing::network& net, std::uint64_t /*seed*/) {
    std::optional<any_communicator> some =
        world.split(world.rank() == 3 ? std::nullopt : std::optional(0), -world.rank());
    EXPECT_EQ(some.has_value(), world.rank() != 3);
    if (!some) return net.compute(std::chrono::seconds(1)), net.kill(3);
    any_communicator& comm = *some;
    EXPECT_EQ(std::pair(comm.rank(), comm.size()), std::pair(2 - world.rank(), 3));
    int word = 0;
    if (comm.rank() == 2) {
      net.compute(std::chrono::seconds(2));
      comm.send(7, {.to = 0, .mode = send_mode::synchronous});
      return net.compute(std::chrono::seconds(1)), net.kill(0);
    }
    if (comm.rank() == 1) return static_cast<void>(comm.recv(word, {.from = 0}));
    // The loss of a rank that is no member does not count.
    EXPECT_EQ(world.probe({.from = 3}, std::nothrow).error, errc::peer_lost);
    EXPECT_EQ(comm.recv(word, {.from = any_source_or_loss}).source, 2);
    request patient = comm.irecv(word);
    EXPECT_ERROR(errc::peer_lost, "rank 2 on", comm.recv(word, {.from = any_source_or_loss}));
    EXPECT_EQ(comm.irecv(word, {.from = any_source_or_loss}).wait(std::nothrow).source, 2);
    EXPECT_ERROR(errc::peer_lost, "probe: rank 2", comm.probe({.from = any_source_or_loss}));
    EXPECT(!patient.done());
    comm.send(word, {.to = 1});
  });
}

TEST_CASE("when a link between two live ranks breaks, the others agree, and a rank that is left out is told") {
  int left_out = 0;
  for (std::uint64_t seed = 0; seed < 90; ++seed) {
    testing::dice dice(seed);
    const int one = dice.below(2);
    const int other = dice.between(one + 1, 4);
    std::vector<std::vector<int>> sizes(5);
    run_seed(seed, 5, [&](any_communicator& comm, testing::network& net, std::uint64_t /*seed*/) {
      const int self = comm.rank();
      if (self == one) net.silence(one, other, {.at_step = net.traffic(one).steps + 1 + dice.below<std::uint64_t>(90)});
      for (int turn = 0; turn < 3; ++turn) {
        std::optional<any_communicator> next = comm.shrink(std::nothrow);
        if (!next) return EXPECT(self == one || self == other), static_cast<void>(++left_out);
        comm = std::move(*next);
        sizes[static_cast<std::size_t>(self)].push_back(comm.size());
      }
    });
    INFO("seed " << seed);
    const std::vector<int>& bystander = sizes[other == 4 ? 3 : 4];
    REQUIRE(bystander.size() == 3);
    for (const std::vector<int>& each : sizes) CHECK(std::equal(each.begin(), each.end(), bystander.begin()));
  }
  CHECK(left_out > 10);
}

TEST_CASE("whatever notices come, an agreement addresses only its ranks, and decides for exactly those") {
  static constexpr int size = 4;
  // NOLINTNEXTLINE(*-virtual-class-destructor)
  struct babbling_ranks final : detail::agreement::network {
    bool is_silent(int rank) override { return EXPECT(rank >= 0 && rank < size), (silent >> rank & 1) != 0; }
    bool awaits(int rank) override { return !is_silent(rank); }
    void send(int rank, detail::notice /*words*/) override { static_cast<void>(is_silent(rank)); }
    unsigned silent = 0;  // NOLINT(misc-non-private-member-variables-in-classes)
  };
  int refused = 0;
  int decided = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed) {
    testing::dice dice(seed);
    babbling_ranks others;
    const int self = dice.below(size);
    detail::agreement machine(others, self, {0, std::vector<std::uint32_t>(size, 1)});
    for (int turn = 0; turn < 300 && (machine.advance(), !machine.finished()); ++turn) {
      const int from = (self + dice.between(1, size - 1)) % size;
      const auto number = [&] { return dice.pick<std::uint32_t>({0, 0, 1, size - 1, size, UINT32_MAX}); };
      refused += machine.receive(from, {static_cast<detail::verb>(dice.below(16)), number(), number()}) ? 0 : 1;
      if (dice.chance(0.01)) others.silent |= 1U << from;
    }
    if (!machine.finished() || machine.dismissed()) continue;
    REQUIRE(machine.decision().tickets.size() == size);
    ++decided;
  }
  CHECK((refused > 1000 && decided > 100));
}

TEST_CASE("ranks that make different calls of recovery are all told so, and can go on") {
  run_seeds(2, 3, [](any_communicator& comm, testing::network& /*net*/, std::uint64_t /*seed*/) {
    if (comm.rank() == 1) {
      EXPECT_ERROR(errc::invalid_argument, "shrink: rank 0 made another call", comm.shrink());
    } else {
      EXPECT_EQ(agree(comm, true, std::nothrow).error, errc::invalid_argument);
    }
    EXPECT(agree(comm, true, std::nothrow));
    comm.suspend();
    EXPECT_ERROR(errc::invalid_state, "suspended", agree(comm, true));
    EXPECT(!comm.shrink(std::nothrow) && comm.revoke(std::nothrow).error == errc::invalid_state && !comm.revoked());
  });
}

TEST_CASE("a rank whose handler throws inside an agreement counts as lost, and the others go on") {
  run_seeds(6, 3, [](any_communicator& world, testing::network& net, std::uint64_t /*seed*/) {
    any_communicator comm = world.dup();
    std::array<int, 4> room{};
    if (comm.rank() == 0) {
      const request throwing = world.irecv_many(room, {.from = 1}, [](const status& /*got*/, mutable_bytes /*slice*/) {
        throw error(errc::io_error, "the program's own");
      });
      EXPECT_ERROR(errc::io_error, "the program's own", agree(comm, true));
      EXPECT_ERROR(errc::invalid_state, "broken off", agree(comm, true));
    } else {
      net.compute(std::chrono::seconds(1));
      if (comm.rank() == 1) world.send(1, {.to = 0, .mode = send_mode::synchronous});
      net.compute(std::chrono::seconds(1));
      EXPECT_EQ(comm.shrink().size(), 2);
      EXPECT_ERROR(errc::peer_lost, "has closed this communicator", comm.recv(room, {.from = 0}));
    }
    barrier(world);
  });
}

}  // namespace
}  // namespace sennit::test
