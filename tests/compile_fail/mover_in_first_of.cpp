// expect: take one or more protocols
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<route<shm, first_of<eager, stream>>>& comm) { return comm.rank(); }
