// expect: takes only movers
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<route<shm, rendezvous<eager>>>& comm) { return comm.rank(); }
