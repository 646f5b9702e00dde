// TCP, with default policies.
#include <sennit/transport/tcp.hpp>

#include "stacks/link.hpp"
#include "workloads/recovery.hpp"

namespace {

using tcp_stack = sennit::communicator<sennit::tcp>;
const bench::enlist tcp_entries{bench::stack_entries<tcp_stack>("tcp")};
const bench::enlist tcp_recovery{bench::recovery_entry<tcp_stack>("tcp")};

}  // namespace
