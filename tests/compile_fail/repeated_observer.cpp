// expect: several observers
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<shm, counters, trace>& comm) { return comm.rank(); }
