// expect: this communicator has no transport
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<counters>& comm) { return comm.rank(); }
