// expect: a transport appears in two routes
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<shm, route<shm, pack>>& comm) { return comm.rank(); }
