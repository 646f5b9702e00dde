// expect: belongs to one transport
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<shm, eager>& comm) { return comm.rank(); }
