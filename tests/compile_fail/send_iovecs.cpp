// expect: Use pieces()
#include <sennit/sennit.hpp>

using namespace sennit;

void use(any_communicator& comm, std::vector<iovec>& data) { comm.send(data, {.to = 0}); }
