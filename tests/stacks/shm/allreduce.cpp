// The long allreduce that the ranks of one host do in each other's shared buffers.
#include "support/collectives.hpp"
#include "support/ranks.hpp"
#include "support/shm_stack.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

namespace sennit::test {
namespace {

TEST_CASE("a sum in shared buffers has the bits of one by messages, on any number of ranks", "[shared]") {
  for (const int size : {2, 3, 5, 7, 8, 9}) {
    run_ranks(size, [](job& ranks) {
      any_communicator comm = communicator<shm>(ranks);
      double one = std::pow(-7.3, comm.rank() * 5 % 11) / 3;
      std::vector<double> many(70'001, one);
      allreduce(comm, one, std::plus<>{});
      allreduce(comm, many, std::plus<>{});
      EXPECT(many == std::vector<double>(many.size(), one));
      collectives::check_allreduce({comm, static_cast<collectives::form>(comm.rank() % 3)}, 1'025, 0);
      // On one rank alone the input overlaps the output.
      collectives::words both = collectives::words_of(comm.rank(), 3'001);
      const std::span out = std::span(both).subspan(comm.rank() == 1 ? 1 : 0, 3'000);
      allreduce(comm, std::span(both).first(3'000), out, collectives::compose);
      EXPECT(std::ranges::equal(out, collectives::composed(comm.size(), 3'000)));
    });
  }
}

TEST_CASE("pending sums on two communicators take turns at the shared buffer, or go by messages", "[shared]") {
  run_ranks(3, [](job& ranks) {
    any_communicator first = communicator<shm>(ranks);
    std::array comms{first, first.dup()};
    std::array<collectives::words, 6> buckets;
    std::array<request, 6> sums;
    for (int turn = 0; turn < 5; ++turn) {
      for (std::size_t at = 0; at < sums.size(); ++at) {
        buckets[at] = collectives::words_of(ranks.rank(), 9'000 * (at + 1), turn);
        sums[at] = iallreduce(comms[at % 2], buckets[at], collectives::compose);
        for (int step = 0; step < 50 * ranks.rank() * turn; ++step) comms[0].progress();
      }
      wait_all(sums);
      for (const collectives::words& each : buckets) EXPECT(each == collectives::composed(3, each.size(), turn));
    }
  });
}

TEST_CASE("a rank that is late for a cancelled sum harms no later one, however often that happens", "[shared]") {
  run_ranks(3, [](job& ranks) {
    any_communicator comm = communicator<shm>(ranks);
    any_communicator other = comm.dup();
    for (int turn = 0; turn < 12; ++turn) {
      collectives::words data = collectives::words_of(comm.rank(), 5'000, turn);
      request sum;
      if (comm.rank() != 2) sum = iallreduce(comm, data, collectives::compose);
      if (comm.rank() == 0) sum.cancel(), sum.wait(std::nothrow);
      barrier(other);
      if (comm.rank() == 2) sum = iallreduce(comm, data, collectives::compose);
      collectives::check_allreduce(other, 5'000, 0);
      EXPECT_EQ(sum.wait(std::nothrow).error, errc::cancelled);
    }
    collectives::check_allreduce(comm, 5'000, 0);
  });
}

}  // namespace
}  // namespace sennit::test
