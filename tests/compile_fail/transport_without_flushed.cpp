// expect: `bool flushed()`
// names: mine
#include <sennit/sennit.hpp>

using namespace sennit;

struct mine : shm {
  using shm::shm;
  void flushed();
};

int use(communicator<mine>& comm) { return comm.rank(); }
