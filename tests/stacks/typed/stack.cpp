#include <sennit/sennit.hpp>

#include "stacks/suite/stack.hpp"

#ifdef SENNIT_SEPARATE_COMPILATION
#error "This program must compile the library itself, at its own level of optimisation."
#endif

namespace sennit::test {
namespace {

const enlist_stack typed{stack_of<communicator<shm>>("shm, typed")};

}  // namespace
}  // namespace sennit::test
