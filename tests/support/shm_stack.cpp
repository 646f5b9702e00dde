#include "support/shm_stack.hpp"

namespace sennit {
template struct compiled<communicator<shm>>;
}
