// expect: `record` must be noexcept
// names: mine
#include <sennit/sennit.hpp>

using namespace sennit;

struct mine {
  void record(const event&);
};

int use(communicator<shm, mine>& comm) { return comm.rank(); }
