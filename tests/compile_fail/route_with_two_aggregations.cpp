// expect: several aggregation policies
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<route<shm, pack, vectored>>& comm) { return comm.rank(); }
