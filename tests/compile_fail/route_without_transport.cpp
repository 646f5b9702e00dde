// expect: this route has no transport
#include <sennit/sennit.hpp>

using namespace sennit;

int use(communicator<route<eager>>& comm) { return comm.rank(); }
