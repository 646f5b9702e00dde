// expect: are movers, not protocols
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<route<shm, rdma_get>>& comm) { return comm.rank(); }
