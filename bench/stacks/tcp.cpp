// TCP, with default policies.
#include <sennit/transport/tcp.hpp>

#include "stacks/link.hpp"

namespace {

using tcp_stack = sennit::communicator<sennit::tcp>;
const bench::enlist tcp_entries{bench::stack_entries<tcp_stack>("tcp")};

}  // namespace
