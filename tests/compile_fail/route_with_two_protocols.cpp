// expect: Put them in order in first_of
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<route<shm, eager, rendezvous<stream>>>& comm) { return comm.rank(); }
