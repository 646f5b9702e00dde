#include <sennit/sennit.hpp>

#include "stacks/suite/soak.hpp"
#include "support/shm_stack.hpp"

namespace sennit::test {
namespace {

template <class Mover, class Aggregation>
using moved_by = communicator<route<shm, first_of<upto<4096, eager>, rendezvous<Mover>>, Aggregation>>;

const enlist_stack plain{stack_of<communicator<shm>>("shm")};
const enlist_stack getting{stack_of<moved_by<rdma_get, vectored>>("shm with rdma_get", {}, true)};
const enlist_stack putting{
    stack_of<moved_by<rdma_put, coalesce<256>>>("shm with rdma_put", {.shm = {.cross_process_write = true}}, true)};
const enlist_stack spread{stack_of<communicator<shm, scalable<3>>>("shm with three contexts")};
const enlist_stack shared{
    {.name = "shm, locked", .open = stack_of<communicator<shm, locked>>("").open, .shared = true}};

TEST_CASE("a mixed job outlives kills and stops on shm, and does not grow", "[soak]") {
  soak(stacks().front(), soak_links::one_host);
}

}  // namespace
}  // namespace sennit::test
