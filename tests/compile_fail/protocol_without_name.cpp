// expect: needs a `name`
// names: mine
#include <sennit/sennit.hpp>

using namespace sennit;

struct mine {
  static constexpr bool carries_payload = true;
  struct opening {};
  static bool accepts(const message_facts&) { return true; }
  static opening open(auto&, transfer&) { return {}; }
  static void advance(auto& port, transfer& end) { port.finish(end); }
};

int use(communicator<route<shm, first_of<upto<64, mine>, eager>>>& comm) { return comm.rank(); }
