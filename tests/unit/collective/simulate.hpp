// Runs a body on every rank of a simulated network, on the one stack that these tests instantiate.
#pragma once

#include <sennit/testing.hpp>

#include "support/catch.hpp"
#include "support/collectives.hpp"

#include <functional>

namespace sennit::test::collectives {

using counted = communicator<testing::sim, counters>;

inline void simulate(testing::network& net, int ranks, const std::function<void(counted&)>& body) {
  REQUIRE_NOTHROW(net.run(ranks, [&](job& joined) {
    counted comm{joined};
    body(comm);
  }));
}

inline void simulate(int ranks, const std::function<void(counted&)>& body) {
  testing::network net;
  simulate(net, ranks, body);
}

}  // namespace sennit::test::collectives
