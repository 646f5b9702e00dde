// expect: several waiting policies
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<shm, spin, spin_then_sleep>& comm) { return comm.rank(); }
