// TCP with links that heal.
#include <sennit/transport/resilient.hpp>
#include <sennit/transport/tcp.hpp>

#include "stacks/link.hpp"

namespace {

using resilient_tcp_stack = sennit::communicator<sennit::resilient<sennit::tcp>>;
const bench::enlist resilient_tcp_entries{bench::stack_entries<resilient_tcp_stack>("resilient-tcp")};

}  // namespace
