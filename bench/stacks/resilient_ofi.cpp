// libfabric with links that heal.
#include <sennit/transport/ofi.hpp>
#include <sennit/transport/resilient.hpp>

#include "stacks/link.hpp"

namespace {

using resilient_ofi_stack = sennit::communicator<sennit::resilient<sennit::ofi<>>>;
const bench::enlist resilient_ofi_entries{bench::stack_entries<resilient_ofi_stack>("resilient-ofi")};

}  // namespace
