// libfabric, on the provider that FI_PROVIDER names, with default policies.
#include <sennit/transport/ofi.hpp>

#include "stacks/link.hpp"
#include "workloads/recovery.hpp"

namespace {

using ofi_stack = sennit::communicator<sennit::ofi<>>;
const bench::enlist ofi_entries{bench::stack_entries<ofi_stack>("ofi")};
const bench::enlist ofi_recovery{bench::recovery_entry<ofi_stack>("ofi")};

}  // namespace
