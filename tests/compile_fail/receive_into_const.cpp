// expect: cannot receive into const data
#include <sennit/sennit.hpp>

using namespace sennit;

void use(any_communicator& comm, const std::vector<int>& data) { comm.recv(data); }
