// Shared memory with every message forced through rendezvous, and read by its receiver where that is allowed.
#include "stacks/link.hpp"

namespace {

using shm_get_stack =
    sennit::communicator<sennit::route<sennit::shm, sennit::rendezvous<sennit::rdma_get, sennit::stream>>>;
const bench::enlist shm_get_entries{bench::stack_entries<shm_get_stack>("shm-get")};

}  // namespace
