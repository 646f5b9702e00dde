// Shared memory with every message forced through rendezvous and the credit window.
#include "stacks/link.hpp"

namespace {

using shm_stream_stack = sennit::communicator<sennit::route<sennit::shm, sennit::rendezvous<sennit::stream>>>;
const bench::enlist shm_stream_entries{bench::stack_entries<shm_stream_stack>("shm-stream")};

}  // namespace
