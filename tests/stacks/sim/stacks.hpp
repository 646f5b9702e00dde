// The stacks that run on the simulated network. Between them they have both orders, every aggregation and every mover.
#pragma once

#include <sennit/sennit.hpp>
#include <sennit/testing/network.hpp>

namespace sennit::test {

using ordered_stack = communicator<route<testing::sim, vectored>>;
using unordered_stack = communicator<route<testing::unordered_sim, coalesce<16>>>;
// It also has an observer and a lock.
using putting_stack =
    communicator<route<testing::sim, first_of<upto<100, eager>, rendezvous<rdma_put>>, pack>, counters, locked>;
using ordered_contexts_stack = communicator<route<testing::sim, vectored>, scalable<3>>;
using unordered_contexts_stack = communicator<route<testing::unordered_sim, coalesce<16>>, scalable<3>, locked>;

}  // namespace sennit::test
