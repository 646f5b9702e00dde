// expect: a field of this protocol's `opening` has a wrong type
// names: mine
#include <sennit/sennit.hpp>

using namespace sennit;

struct mine : eager {
  struct opening {
    std::uint32_t sum;
  };
};

int use(communicator<route<shm, mine>>& comm) { return comm.rank(); }
