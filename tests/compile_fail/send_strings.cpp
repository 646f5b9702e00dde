// expect: must be trivially copyable
#include <sennit/sennit.hpp>

using namespace sennit;

void use(any_communicator& comm, std::vector<std::string>& data) { comm.send(data, {.to = 0}); }
