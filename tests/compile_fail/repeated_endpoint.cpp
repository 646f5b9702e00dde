// expect: several endpoint policies
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<shm, single_endpoint, single_endpoint>& comm) { return comm.rank(); }
