#ifdef SENNIT_SEPARATE_COMPILATION
#error "This program must compile the library itself, at its own level of optimisation."
#endif

#include "stacks/suite/stack.hpp"

namespace sennit::test {
namespace {

const enlist_stack typed{stack_of<suite_communicator>("a typed communicator")};

}  // namespace
}  // namespace sennit::test
