// Runs a program on the simulated network, where a hang is reported at once and time is exact.
#pragma once

#include <sennit/sennit.hpp>
#include <sennit/testing/network.hpp>

#include "support/catch.hpp"
#include "support/expect.hpp"

#include <chrono>
#include <cstdint>
#include <functional>

namespace sennit::test {

struct setting {
  int ranks = 2;
  options numbers{};
  std::uint64_t seeds = 3;
  std::function<void(testing::network&)> faults{};
};

// On an ordered and an unordered transport, for each seed.
void simulate(const setting& given, const std::function<void(any_communicator&, testing::network&)>& program);

void progress_for(any_communicator& comm, testing::network& net, std::chrono::nanoseconds time);

}  // namespace sennit::test
