// expect: a route after tls would be a fallback to plain text
#include <sennit/sennit.hpp>

using namespace sennit;

struct encrypting : shm {
  using shm::shm;
  std::shared_ptr<const detail::keyring> keys();
};

int use(communicator<encrypting, shm>& comm) { return comm.rank(); }
