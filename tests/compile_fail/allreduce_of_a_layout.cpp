// expect: a reduction needs a contiguous range or one object, not a layout
#include <sennit/sennit.hpp>

void misuse(sennit::any_communicator& comm) {
  int data[4]{};
  sennit::allreduce(comm, sennit::strided(data, {.count = 2, .stride = 2}), [](int left, int) { return left; });
}
