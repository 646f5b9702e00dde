// expect: static pulled pull(
// names: mine
#include <sennit/sennit.hpp>

using namespace sennit;

struct mine : stream {
  static void pull();
};

int use(communicator<route<shm, rendezvous<mine>>>& comm) { return comm.rank(); }
