// Shared memory, with default policies.
#include "stacks/link.hpp"
#include "workloads/recovery.hpp"

namespace {

using shm_stack = sennit::communicator<sennit::shm>;
const bench::enlist shm_entries{bench::stack_entries<shm_stack>("shm")};
const bench::enlist shm_recovery{bench::recovery_entry<shm_stack>("shm")};

}  // namespace
