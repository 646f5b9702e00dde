// Runs a program on the simulated network, where a hang is reported at once, and keeps what each rank decided.
#pragma once

#include <sennit/sennit.hpp>
#include <sennit/testing/network.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"

#include <cstdint>
#include <functional>

namespace sennit::test {

// Even seeds get an ordered transport, and odd ones an unordered one.
[[nodiscard]] inline any_communicator open_for(std::uint64_t seed, job& ranks, const options& settings = {}) {
  if (seed % 2 == 0) return communicator<testing::sim>(ranks, settings);
  return communicator<testing::unordered_sim>(ranks, settings);
}

using simulated_program = std::function<void(any_communicator&, testing::network&, std::uint64_t seed)>;

// Under harsh conditions. No rank's program begins before every rank has its communicator.
inline void run_seed(std::uint64_t seed, int ranks, const simulated_program& program) {
  testing::network net(testing::conditions::harsh(seed));
  int opened = 0;
  INFO("seed " << seed);
  REQUIRE_NOTHROW(net.run(ranks, [&](job& joined) {
    any_communicator comm = open_for(seed, joined);
    ++opened;
    while (opened != ranks) net.compute(std::chrono::microseconds(10));
    program(comm, net, seed);
  }));
}

inline void run_seeds(std::uint64_t count, int ranks, const simulated_program& program) {
  for (std::uint64_t seed = 0; seed < count; ++seed) run_seed(seed, ranks, program);
}

// The rank dies this many of its own steps from now.
inline void kill_after(testing::network& net, int rank, std::uint64_t steps) {
  net.kill(rank, {.at_step = net.traffic(rank).steps + 1 + steps});
}

// Outside the library, as a rank that has gone on to other work.
inline void compute_until(testing::network& net, const std::function<bool()>& done) {
  const auto deadline = net.now() + std::chrono::minutes(2);
  for (std::chrono::nanoseconds nap{10'000}; !done() && !net.over(); nap += nap / 4) {
    EXPECT(net.now() < deadline);
    net.compute(nap);
  }
}

}  // namespace sennit::test
