// The request form of agreement: one result whoever dies, beside other traffic, and what a wrong use leads to.
#include <sennit/recovery/iagree.hpp>

#include "simulate.hpp"

#include <array>
#include <optional>
#include <vector>

namespace sennit::test {
namespace {

using word = std::array<std::uint8_t, 7>;
using words = std::vector<std::optional<word>>;

word word_of(int rank) {
  const auto own = static_cast<std::uint8_t>(rank);
  return {0, 0, 0, own, 0xff, 1, own};
}

TEST_CASE("every rank that ends an iagree has the same values, whichever ranks die at whichever step") {
  int losses = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const int size = 2 + static_cast<int>(seed % 5);
    std::optional<words> first;
    run_seed(seed, size, [&](any_communicator& comm, testing::network& net, std::uint64_t /*seed*/) {
      const int self = comm.rank();
      if (self == static_cast<int>(seed / 5 % 2) || (self == 2 && size > 3)) kill_after(net, self, seed * 7 % 160);
      if (seed % 3 == 0 && self == size - 1) comm.revoke();
      words all;
      const errc outcome = iagree(comm, word_of(self), all).wait(std::nothrow).error;
      if (net.killed(self) || net.over()) return;
      EXPECT_EQ(outcome, errc::ok);
      EXPECT(all == first.value_or(all));
      first = all;
      for (int rank = 0; const std::optional<word>& each : all) {
        EXPECT(each ? *each == word_of(rank) : net.killed(rank));
        losses += each ? 0 : 1;
        ++rank;
      }
    });
  }
  CHECK(losses > 100);
}

TEST_CASE("an iagree goes on during other calls, ignores cancel(), and leaves no room for a second") {
  run_seeds(10, 3, [](any_communicator& comm, testing::network& /*net*/, std::uint64_t /*seed*/) {
    words all;
    words other;
    int token = 0;
    if (comm.rank() == 2) comm.recv(token, {.from = 0});
    request pending = iagree(comm, word_of(comm.rank()), all);
    pending.cancel();
    EXPECT_ERROR(errc::invalid_state, "is running", static_cast<void>(iagree(comm, word{}, other)));
    EXPECT_ERROR(errc::invalid_state, "an iagree is pending", comm.suspend());
    if (comm.rank() == 0) {
      comm.send(token, {.to = 2});
      comm.recv(token, {.from = 1});
    }
    pending.wait();
    if (comm.rank() == 1) comm.send(token, {.to = 0});
    EXPECT(all == (words{word_of(0), word_of(1), word_of(2)}));
    EXPECT(agree(comm, true));
  });
}

TEST_CASE("an iagree that meets another call fails on every rank, and one that is dropped costs only its rank") {
  run_seeds(10, 3, [](any_communicator& world, testing::network& /*net*/, std::uint64_t /*seed*/) {
    any_communicator comm = world.dup();
    words all;
    std::vector<std::optional<int>> numbers;
    const auto mismatch = [&] {
      if (comm.rank() == 0) static_cast<void>(agree(comm, true));
      comm.rank() == 1 ? iagree(comm, word{}, all).wait() : iagree(comm, 1, numbers).wait();
    };
    EXPECT_ERROR(errc::invalid_argument, "made another call", mismatch());
    any_communicator revoked = world.dup();
    revoked.revoke();
    request odd = comm.rank() == 1 ? iagree(revoked, word{}, all) : iagree(revoked, 1, numbers);
    EXPECT_EQ(odd.wait(std::nothrow).error, errc::invalid_argument);
    if (request pending = iagree(comm, comm.rank(), numbers); comm.rank() != 1) {
      pending.wait();
      EXPECT(numbers == (std::vector<std::optional<int>>{0, std::nullopt, 2}));
    }
    barrier(world);
  });
}

}  // namespace
}  // namespace sennit::test
