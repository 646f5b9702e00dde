// Three routes. On one host only shm has peers, which shows what the other two cost while idle.
#include <sennit/transport/ofi.hpp>
#include <sennit/transport/tcp.hpp>

#include "stacks/link.hpp"

namespace {

using mixed_stack = sennit::communicator<sennit::shm, sennit::ofi<>, sennit::tcp>;
const bench::enlist mixed_entries{bench::stack_entries<mixed_stack>("mixed")};

}  // namespace
