// expect: only the address would travel
#include <sennit/sennit.hpp>

using namespace sennit;

void use(any_communicator& comm, int* data) { comm.send(data, {.to = 0}); }
