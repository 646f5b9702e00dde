// The ready-made stack. On one host only shm has peers, which shows what the other two routes cost while idle.
#include <sennit/automatic.hpp>

#include "stacks/link.hpp"

namespace {

const bench::enlist mixed_entries{bench::stack_entries<sennit::automatic_communicator<>>("mixed")};

}  // namespace
