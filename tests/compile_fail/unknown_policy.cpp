// expect: is not a transport, a route or a policy
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<shm, int>& comm) { return comm.rank(); }
