// expect: a temporary would dangle
#include <sennit/sennit.hpp>

using namespace sennit;

request use(any_communicator& comm) { return comm.isend(std::vector<int>(3), {.to = 0}); }
