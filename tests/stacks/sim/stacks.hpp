// The stacks that run on the simulated network. Between them they have both orders, every aggregation and every mover.
#pragma once

#include <sennit/sennit.hpp>
#include <sennit/testing/network.hpp>

namespace sennit::test {

using ordered_stack = communicator<route<testing::sim, vectored>>;
using unordered_stack = communicator<route<testing::unordered_sim, coalesce<16>>>;
// Its observer turns the quick paths off.
using putting_stack =
    communicator<route<testing::sim, first_of<upto<100, eager>, rendezvous<rdma_put>>, pack>, counters>;

}  // namespace sennit::test
