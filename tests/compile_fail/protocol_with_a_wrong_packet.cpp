// expect: only little<> fields
// names: mine::reply
#include <sennit/sennit.hpp>

using namespace sennit;

struct mine : eager {
  struct reply {
    std::uint32_t sum;
  };
  using packets = type_list<reply>;
};

int use(communicator<route<shm, mine>>& comm) { return comm.rank(); }
